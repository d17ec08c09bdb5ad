"""The loop of the concave-convex procedure (Yuille and Rangarajan), shared by every latent learner."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Solution[Model, Latent]:
    """A model, the latent values that are best under it, and the objective after each round."""

    model: Model
    latent: Latent
    objectives: list[float]


def alternate[Latent, Model](
    latent: Latent,
    *,
    solve: Callable[[Latent], Model],
    infer: Callable[[Model], Latent],
    objective: Callable[[Model, Latent], float],
    rounds: int,
    tolerance: float = 1e-3,
) -> Solution[Model, Latent]:
    """Minimise a difference of convex functions, in at least one round and at most `rounds`.

    Fixing the latent values bounds the objective from above by a convex function, which `solve` minimises;
    `infer` then makes the bound tight again. Neither step raises the objective when it is exact. A round that
    does raise it, within a solver's tolerance, is dropped and ends the loop, as does a relative gain below
    `tolerance`.
    """
    model = solve(latent)
    latent = infer(model)
    objectives = [objective(model, latent)]
    for _ in range(rounds - 1):
        next_model = solve(latent)
        next_latent = infer(next_model)
        value = objective(next_model, next_latent)
        gain = objectives[-1] - value
        if gain >= 0:
            model, latent = next_model, next_latent
            objectives.append(value)
        if gain <= tolerance * abs(value):
            break
    return Solution(model, latent, objectives)
