"""The belief's loss beside that of the true model, on feeds whose law is known."""

import pandas as pd

from tests.helpers.measures import show
from tests.helpers.simulated import LAWS, trial

if __name__ == "__main__":
    show(pd.DataFrame({law: trial(law, 40, 1500) for law in LAWS}).T, "law")
