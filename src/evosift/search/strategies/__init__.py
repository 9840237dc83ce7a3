"""The strategies, by the name that users give them."""

from evosift.search.contracts import Strategy
from evosift.search.strategies.guided import Guided

STRATEGIES: dict[str, type[Strategy]] = {"guided": Guided}
