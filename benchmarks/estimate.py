"""Measures the card's rates for the estimates, and the estimates' errors.

python benchmarks/estimate.py            on an H100: time every launch again, then as below
python benchmarks/estimate.py --no-gpu   from the recorded times: set the rates, write the figures
"""

import argparse
import json
from dataclasses import asdict

from estimates import report
from estimates.compare import compare
from estimates.first import FIRST
from estimates.fit import fit
from estimates.measure import measure
from estimates.second import SECOND
from estimates.small import SMALL

from warpbook.estimating.card import RATES_PATH, h100_rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--no-gpu", action="store_true", help="keep the recorded times")
    if not parser.parse_args().no_gpu:
        for suite in (SMALL, FIRST, SECOND):
            measure(suite, suite.record_path)
    rates = fit(compare(SMALL), h100_rates())
    RATES_PATH.write_text(json.dumps(asdict(rates), indent=1) + "\n", encoding="utf-8")
    h100_rates.cache_clear()
    print(report.write())


if __name__ == "__main__":
    main()
