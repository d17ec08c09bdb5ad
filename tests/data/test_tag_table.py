import random
import re
import zipfile

import openpyxl
import pytest

from tagbox.data.dataset import Dataset
from tagbox.errors import InputError

EXPECTED = {"01.jpg": "cat", "a/02.jpg": "cat+dog", "é 3.png": "dog", "04.jpg": ""}
PLAIN = "image,label\n01.jpg,cat\na/02.jpg,cat\na/02.jpg,dog\né 3.png,dog\n04.jpg,\n"
LISTS = "01.jpg,cat\na/02.jpg,{}\né 3.png,dog\n04.jpg,{}\n"
FLAGS = "01.jpg,{1},{0}\na/02.jpg,{1},{1}\né 3.png,{0},{1}\n04.jpg,{0},{0}\n"

TABLES = {
    "plain": PLAIN,
    "semicolons, BOM, CRLF": "\ufeff" + PLAIN.replace(",", ";").replace("\n", "\r\n"),
    "separator hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", " , "),
    "title and empty rows": "Images, tagged in May\n,\n\n" + PLAIN.replace("\n04", "\n,\n\n04"),
    "no header": PLAIN.removeprefix("image,label\n"),
    "usual titles": PLAIN.replace("image,label", "File_Name,CLASS"),
    "other titles": PLAIN.replace("image,label", "Bild,Tier"),
    "repeated header": PLAIN + PLAIN,
    "row order": "image,label\n" + "\n".join(PLAIN.splitlines()[:0:-1]),
    "Windows paths": PLAIN.replace("a/", ".\\a\\"),
    "another machine": "path,tag\n" + "".join(f"C:\\me\\pics\\{row}\n" for row in PLAIN.splitlines()[1:]),
    "from the table": "path,tag\n" + "".join(f"photos/{row}\n" for row in PLAIN.splitlines()[1:]),
    "bare names": PLAIN.replace("a/", "").replace("01.jpg", "01.JPG").replace("é", "e\u0301"),
    "ids and row numbers": ",image_id,label\n1,4,\n2,1,cat\n3,2,cat\n4,2,dog\n5,é 3,dog\n",
    "case of tags": PLAIN.replace("01.jpg,cat", "01.jpg,CAT"),
    "a full stop": PLAIN.replace("01.jpg,cat", "01.jpg,cat."),
    "full-width letters": PLAIN.replace("01.jpg,cat", "01.jpg,\uff43\uff41\uff54"),
    "named background": PLAIN.replace("04.jpg,", "04.jpg,None"),
    "extra columns": "label,class_name,file,fold\n1,cat,01.jpg,1\n1,cat,a/02.jpg,1\n2,dog,a/02.jpg,0\n"
    "2,dog,é 3.png,1\n,,04.jpg,0",
    "quoted list": "image,tags\n" + LISTS.format('"cat, dog"', ""),
    "list with semicolons": "image,tags\n" + LISTS.format("cat;dog", ""),
    "bars after a tag that is never alone": "image,tags\n01.jpg,cat|cat\n02.jpg,cat|dog\né 3,dog\n04.jpg,\n",
    "list with bars": "image,tags\n" + LISTS.format("cat|dog", ""),
    "Python list": "image,tags\n" + LISTS.format("\"['cat', 'dog']\"", "[]"),
    "commas within semicolons": ("image,tags\n" + LISTS).replace(",", ";").format("cat,dog", ""),
    "decimal commas": "image;tags;weight\n01.jpg;cat;7,1\na/02.jpg;cat, dog;3,4\né 3.png;dog;2,2\n04.jpg;;9,1\n",
    "decimal commas and ids": "id;tags;weight\n1;cat;7,1\n2;cat|dog;3,4\né 3;dog;2,2\n4;;9,1\n",
    "paths last": "tags;path\ncat;./01.jpg\ncat,dog;./a/02.jpg\ndog;./é 3.png\n;./04.jpg\n",
    "notes in the margin": PLAIN.replace("01.jpg,cat", "01.jpg,cat,,ask Bo").replace("04.jpg,", "04.jpg,,,blurred"),
    "numbered columns": "image,tag 1,tag 2\n" + LISTS.format("cat,dog", ""),
    "0 and 1": "image,cat,dog\n" + FLAGS.format(0, 1),
    "floats": "image,cat,dog\n" + FLAGS.format(0.0, 1.0),
    "exponents": "image,cat,dog\n" + FLAGS.format("0E+00", "1.00E+00"),
    "no-break space": PLAIN.replace("é 3", "é\xa03"),
    "words": "image,cat,dog\n" + FLAGS.format("FALSE", "TRUE"),
    "crosses": "image,cat,dog\n" + FLAGS.format("", "x"),
    "-1 and 1": "image,cat,dog\n" + FLAGS.format(-1, 1),
    "Label Studio's choices": "image,choice\n" + LISTS.format('"{""choices"": [""cat"", ""dog""]}"', ""),
    "SQL array": "image,tags\n" + LISTS.format('"{cat,dog}"', "{}"),
    "verified absent": "ImageID,LabelName,Confidence\n01,cat,1\n01,dog,0\n02,cat,1\n02,dog,1\né 3,cat,0\n"
    "é 3,dog,1\n04,cat,0\n",
    "a camera trap's": "File,RelativePath,DateTime,DeleteFlag,Species,Count\n01.jpg,,1 May,false,cat,1\n"
    "02.jpg,a,2 May,false,cat;dog,2\né 3.png,,3 May,false,dog,4\n04.jpg,,4 May,true,,0\n",
    "all reviewed": PLAIN.replace("\n", ",yes\n").replace("label,yes", "label,reviewed"),
    "flags among others": "image,cat,dog,is_valid,camera\n" + FLAGS.format(0, 1).replace("\n", ",1,north\n"),
}


@pytest.fixture
def load(folder, tmp_path):
    def from_text(text, *more, **options):
        (tmp_path / "tags.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Dataset.from_folder(folder(*EXPECTED, *more), tags=tmp_path / "tags.csv", **options)

    return from_text


@pytest.mark.parametrize("form", TABLES)
def test_every_form_gives_the_same_tags(load, tags_of, form):
    dataset = load(TABLES[form])
    assert (tags_of(dataset), dataset.skipped) == (EXPECTED, ())


def test_a_workbook_with_a_cover_sheet_and_merged_cells(folder, tags_of, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About these images"])
    sheet = book.create_sheet()
    for row in [["Tags"], [], ["Image", "Label"], [1, "cat"], [2, None], [None, "dog"], ["é 3.png", "dog"], [4]]:
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    sheet.merge_cells("A5:A6")
    sheet["F4"] = "a note in the margin"
    sheet["XFD1048576"].number_format = "0.0"
    book.save(tmp_path / "tags.xlsx")
    assert tags_of(Dataset.from_folder(folder(*EXPECTED), tags=tmp_path / "tags.xlsx")) == EXPECTED


def test_unlisted_images_and_missing_files_are_reported(load, tags_of):
    dataset = load(PLAIN + "gone.jpg,cat\n06.jpg,N/A\n,dog\n", "05.jpg", "06.jpg")
    assert tags_of(dataset) == EXPECTED
    causes = dict(dataset.skipped)
    assert list(causes) == ["05.jpg", "06.jpg", "gone.jpg", "line 9"]
    assert ("not listed" in causes["05.jpg"], "no such image" in causes["gone.jpg"]) == (True, True)


def test_a_row_of_totals_is_reported_and_changes_no_tag(load, tags_of):
    dataset = load(TABLES["0 and 1"] + "Total,2,2\n")
    assert (tags_of(dataset), [item.name for item in dataset.skipped]) == (EXPECTED, ["Total"])


@pytest.mark.parametrize("cells", [",", ",0"])
def test_a_row_not_yet_filled_in_is_not_background(load, tags_of, cells):
    dataset = load(TABLES["0 and 1"] + f"05.jpg,{cells}\n06.jpg,1,\n", "05.jpg", "06.jpg")
    assert tags_of(dataset) == EXPECTED | {"06.jpg": "cat"}
    assert "line 6 is not filled in" in dict(dataset.skipped)["05.jpg"]


@pytest.mark.parametrize("form", ["plain", "0 and 1"])
@pytest.mark.parametrize("value", ["?", "unknown", "NaN", "#DIV/0!", "maybe"])
def test_an_unsure_value_leaves_the_image_out(load, tags_of, form, value):
    rows = f"05.jpg,\n05.jpg,{value}\n" if form == "plain" else f"05.jpg,0,{value}\n"
    dataset = load(TABLES[form] + rows, "05.jpg")
    assert tags_of(dataset) == EXPECTED
    assert value in dict(dataset.skipped)["05.jpg"]


@pytest.mark.parametrize(
    ("stored", "tag"),
    [
        ("><f>C2</f><v/>", None),
        ("><f>C2</f><v>0</v>", None),
        (' t="str"><f>C2</f><v/>', ""),
        (' t="str"><f>C2</f><v>dog</v>', "dog"),
    ],
)
def test_a_formula_counts_only_with_a_stored_result(folder, tags_of, tmp_path, stored, tag):
    book = openpyxl.Workbook()
    for row in [["image", "label"], ["a.jpg", "=C2"], ["b.jpg", "cat"]]:
        book.active.append(row)
    book.save(tmp_path / "plain.xlsx")
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "tags.xlsx", "w") as saved:
        for name in plain.namelist():
            saved.writestr(name, re.sub("><f>C2</f>.*?(?=</c>)", stored, plain.read(name).decode()))
    dataset = Dataset.from_folder(folder("a.jpg", "b.jpg"), tags=tmp_path / "tags.xlsx")
    assert tags_of(dataset).get("a.jpg") == tag
    assert ["without a stored result" in cause for _, cause in dataset.skipped] == [True] * (tag is None)


def test_two_sheets_of_tags_are_refused(folder, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["a.jpg", "cat"])
    book.create_sheet("later").append(["a.jpg", "dog"])
    book.save(tmp_path / "tags.xlsx")
    with pytest.raises(InputError, match="sheets 'Sheet', 'later'"):
        Dataset.from_folder(folder("a.jpg"), tags=tmp_path / "tags.xlsx")


def test_train_is_a_class_beside_other_vehicles(load, tags_of):
    dataset = load("name,bus,train\n01,1,0\n04,0,1\n")
    assert (tags_of(dataset), dataset.columns) == ({"01.jpg": "bus", "04.jpg": "train"}, (("name",), ("bus", "train")))


@pytest.mark.parametrize("title", ["RelativePath", "Subfolder"])
def test_a_column_of_folders_completes_the_path(load, tags_of, title):
    dataset = load(f"File,{title},Species\n02.jpg,a,fox\n02.jpg,b,deer\n02.jpg,c,owl\n", "b/02.jpg")
    assert tags_of(dataset) == {"a/02.jpg": "fox", "b/02.jpg": "deer"}
    assert dataset.columns.images == (title, "File")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"image_column": "left", "tag_column": "animal"}, {"01.jpg": "cat", "04.jpg": ""}),
        ({"image_column": "RIGHT", "tag_column": "person"}, {"04.jpg": "", "01.jpg": "person"}),
        ({"image_column": "left", "tag_column": ["animal", "person"]}, {"01.jpg": "cat", "04.jpg": "person"}),
    ],
)
def test_named_columns_settle_an_unclear_table(load, tags_of, options, expected):
    dataset = load("left,right,animal,person\n01.jpg,04.jpg,cat,0\n04.jpg,01.jpg,,1\n", **options)
    assert tags_of(dataset) == expected
    assert dataset.sample(1).columns == dataset.columns


def test_naming_the_tags_does_not_make_an_absent_class_present(load, tags_of):
    assert tags_of(load(TABLES["verified absent"], tag_column="LabelName")) == EXPECTED


@pytest.mark.parametrize("option", ["image_column", "tag_column"])
def test_a_column_that_is_not_there_is_refused(load, folder, option):
    with pytest.raises(InputError, match="'kind' is not the title"):
        load(PLAIN, **{option: "kind"})
    with pytest.raises(InputError, match="--tags"):
        Dataset.from_folder(folder(), **{option: "kind"})


@pytest.mark.parametrize("seed", range(20))
def test_random_tags_come_back_in_any_layout_and_order(load, tags_of, seed):
    rng, classes = random.Random(seed), ["bus", "red fox", "é"]
    truth = {name: sorted(rng.sample(classes, rng.randint(0, 2))) for name in EXPECTED} | {"01.jpg": ["bus"]}
    rows = [
        [{"file": name, "class": tag} for name, tags in truth.items() for tag in tags or [""]],
        [{"path": name, "tags": '"' + ", ".join(tags) + '"'} for name, tags in truth.items()],
        [{"image": name} | {tag: int(tag in tags) for tag in classes} for name, tags in truth.items()],
    ][seed % 3]
    rows = [row | {"id": n, "split": rng.choice(["train", "val"])} for n, row in enumerate(rng.sample(rows, len(rows)))]
    order, separator = rng.sample(list(rows[0]), len(rows[0])), rng.choice(",;\t")
    text = "\n".join(separator.join(map(str, line)) for line in [order, *([row[key] for key in order] for row in rows)])
    assert tags_of(load(text)) == {name: "+".join(tags) for name, tags in truth.items()}


def test_a_video_in_the_table_is_reported_and_gives_no_class(load, tags_of):
    dataset = load(PLAIN + "01.AVI,owl\n", "01.AVI")
    assert tags_of(dataset) == EXPECTED
    assert [(name, "video" in cause) for name, cause in dataset.skipped] == [("01.AVI", True)]


def test_a_background_folder_adds_to_the_table(load, tags_of):
    assert tags_of(load(PLAIN, "../rest/01.jpg", background="../rest")) == EXPECTED | {"../rest/01.jpg": ""}


def test_a_guard_against_formulas_is_removed(load, tags_of):
    assert tags_of(load("image,label\n'=1.jpg,'+ve\n", "=1.jpg")) == {"=1.jpg": "+ve"}


def test_spaces_part_tags_only_when_each_word_is_a_tag(load):
    assert load("image,tags\n01.jpg,a\n04.jpg,b\n02.jpg,a b\né 3.png,b a\n").classes == ("a", "b")
    assert load("image,tags\n01.jpg,hot dog\n04.jpg,dog\n").classes == ("dog", "hot dog")


def test_a_list_that_runs_into_untitled_columns_is_read_once_they_are_named(load, tags_of):
    text = "image,tags\n" + LISTS.format("cat,dog", "")
    with pytest.raises(InputError, match=r"'tags' \(cat, dog\), 'column 3' \(dog\)"):
        load(text)
    assert tags_of(load(text, tag_column=["tags", "column 3"])) == EXPECTED


def test_a_path_may_be_absolute_or_lead_out_of_the_folder(load, tags_of, tmp_path):
    text = PLAIN.replace("01.jpg", f"{tmp_path}/photos/01.jpg") + "../more/01.jpg,owl\n"
    assert tags_of(load(text, "../more/01.jpg")) == EXPECTED | {"../more/01.jpg": "owl"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names none of the images"),
        ("image,label\nx.jpg,cat\n", "names none of the images"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        (PLAIN + "01.jpg,\n", "01.jpg is tagged 'cat' but is also background on line 7"),
        (PLAIN.replace("a/", ""), "'02.jpg' on line 3 could be a/02.jpg or b/02.jpg"),
        (PLAIN + "c/01.jpg,dog\n", "both end in the image 01.jpg"),
        (PLAIN.replace("01.jpg,", '01.jpg,"'), "quotation mark"),
        ("image\n01.jpg\n", "which column"),
        ("image,animal,place\n01.jpg,cat,home\n", r"'animal' \(cat\), 'place' \(home\).*--tag-column.*--image-column"),
        ("image,label,class\n01.jpg,cat,pet\n", "'label' .* 'class'"),
        ("image,label,class_name\n01.jpg,1,cat\n04.jpg,2,cat\n", "'class_name' .* 'label'"),
        ("image,label,class_id\n01.jpg,cat,1\n04.jpg,cat,2\n", "'label' .* 'class_id'"),
        ("cat,01.jpg,dog\nowl,04.jpg,dog\n", "'column 3' .* 'column 1'"),
        ("File,Ordner,Species\n02.jpg,a,fox\n02.jpg,b,deer\n", "'Ordner' .* 'Species'"),
        ("image,tags\n01.jpg,a\n04.jpg,b\né 3.png,b a\n", "parted by spaces"),
        ("image,score\n01.jpg,0.9\n04.jpg,0.2\n", "Candidates: 'score'"),
        ("image,label,by\n01.jpg,cat,dog,me\n", "'column 4'"),
        ("image,label\n01.jpg,1\n04.jpg,0\n", "two classes, or one class and background"),
        ("image,cat,dog\n" + FLAGS.format(0, 1).replace("0,1", "0,2"), "'2' is under 'dog'"),
        ("image,edema\n01.jpg,1\n04.jpg,0\né 3,-1\n", "-1, 0 and 1 under 'edema'"),
        ("image,edema\n01.jpg,1\n04.jpg,\né 3,-1\n", "-1, 0 and 1 under 'edema'"),
        ("image,label,person\n01.jpg,cat,0\n04.jpg,,1\n", "'label' .* 'person'"),
        ("image,animal,night\n01.jpg,cat,0\n04.jpg,dog,1\n", "'animal' .* 'night'"),
        ("image,label,status\n01.jpg,cat,kept\n04.jpg,cat,rejected\n", "'status'"),
        ("image,label,confidence\n01.jpg,cat,0.9\n04.jpg,cat,0.1\n", "'confidence'"),
        ("image,label,reviewed\n01.jpg,cat,true\n04.jpg,,false\n", "'reviewed'"),
        ("image,label,annotation_id\n01.jpg,cat,7\n04.jpg,,\n", "'annotation_id'"),
        ("image,species,count\n01.jpg,cat,1\n04.jpg,,2\n", "'count'"),
        ("image,label\n01.jpg,cat\n04.jpg,,blurred\n", "'column 3'"),
        ("image,cat,train\n01.jpg,1,1\n04.jpg,0,1\né 3,1,0\n", "'cat' .* 'train'"),
        ("image,cat,camera\n01.jpg,1,0\n04.jpg,0,1\n", "'cat' .* 'camera'"),
        ("left,right,label\n01.jpg,04.jpg,cat\n", "'left' .* 'right' .* --image-column"),
        ("image,tags\n01.jpg,clear forest\n04.jpg,clear forest road\n", "parted by spaces"),
        ("image,labels\n01.jpg,scab leaf_spot\n04.jpg,scab\n", "parted by spaces"),
        ("image,keywords\n01.jpg,Species|Fox\n04.jpg,Species|Deer\n", "'Species' could be a tag or only the parent"),
        ('image,label\n01.jpg,"[{""x"": 1}]"\n', "not a plain list"),
        ("image,tags\n" + LISTS.format("cat dog", ""), "'cat dog' could be one tag or several"),
    ],
)
def test_an_unclear_table_names_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"tags.csv.*{message}"):
        load(text, "b/02.jpg")


@pytest.mark.parametrize(
    ("name", "message"), [("a.xlsx", "not a valid xlsx"), ("a.xls", "Save it as"), ("b", "cannot be read")]
)
def test_files_that_are_not_tables(folder, name, message):
    root = folder("0.jpg", "a.xlsx", "a.xls")
    with pytest.raises(InputError, match=message):
        Dataset.from_folder(root, tags=root / name)
