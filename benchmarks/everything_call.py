"""Makes one call of the API, and prints its times. Reading a frame beforehand is not counted."""

import json
import sys
from importlib import import_module

from secure import stopwatch

import veilmine

if __name__ == "__main__":
    name, given, data, arguments, keywords = json.loads(sys.argv[1])
    load = str if given == "path" else import_module(given.lower()).read_csv
    data, figures = list(map(load, data)) if isinstance(data, list) else load(data), {}
    with stopwatch(figures):
        result = getattr(veilmine, name)(data, *arguments, **keywords)
        # These are made when they are first read.
        tables = [getattr(result, table, None) for table in ("rules", "itemsets")]
    if failure := getattr(result, "failure", None):
        raise failure
    print(json.dumps(figures))
