"""Ways past the squared hinge's kinks. On nearly separable rows a search stops at the first few that enter its zone."""

import math
from collections.abc import Callable

from .._types import Floats
from .risk import Risk, State
from .search import Step, search

type Proposer = Callable[[State], Step]


def leap(risk: Risk, best: State, w: Floats, propose: Proposer) -> State:
    """Follow whole Newton steps from `w`, even uphill, until they come out below `best`; or give `best` back.

    They take all the rows in at once, and usually soon find the right set (Hintermüller, Ito and Kunisch, 2002).
    """
    risks = [math.inf, math.inf]
    while len(risks) < 32 and (state := risk.at(w)).risk < risks[-2]:
        if state.risk < best.risk:
            return state
        risks.append(state.risk)
        w = w + propose(state).move
    return best


def smooth(risk: Risk, best: State, propose: Proposer) -> State:
    """The best of the minima of ever less smoothed hinges, whose curvature warns of the rows outside the zone.

    With L1 the problem is nearly a linear programme, and this is its path through the interior.
    """
    state = best
    for power in range(1, 21):
        risk.damping = 10.0**-power
        state = risk.at(state.w)
        for _ in range(30):
            step = propose(state)
            found = search(risk, state, step, 0)
            state = found[0] if found else state
            sharp = risk.state(risk.passes.evaluate(state.w, 0))
            best = sharp if sharp.risk < best.risk else best
            added = state.risk - sharp.risk
            if not (found and best.risk) or step.gain < added / 10:
                break
        if not best.risk or added < 1e-13 * best.risk:
            break
    risk.damping = 0
    return best
