"""The strategies, by the name that users give them."""

from evosift.errors import check_choice
from evosift.search.strategies.base import Strategy
from evosift.search.strategies.bayes import Bayes
from evosift.search.strategies.guided import Guided
from evosift.search.strategies.hill import EA1, EA2, GA1, GA2
from evosift.search.strategies.sampling import Grid, RandomSearch
from evosift.search.strategies.zheng import Zheng

STRATEGIES: dict[str, type[Strategy]] = {
    "guided": Guided,
    "grid": Grid,
    "ea1": EA1,
    "ea2": EA2,
    "ga1": GA1,
    "ga2": GA2,
    "zheng": Zheng,
    "random": RandomSearch,
    "bayes": Bayes,
}


def strategy_named(name: str) -> type[Strategy]:
    """Return a strategy, or refuse its name."""
    check_choice("strategy", name, STRATEGIES)
    return STRATEGIES[name]
