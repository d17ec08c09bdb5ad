"""The methods `accurate` and `fast`, which learn on pretrained networks. `stages.py` lists their steps."""
