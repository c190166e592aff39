import json

import pytest


@pytest.fixture
def report(run):
    """A function that runs `report --json` with more arguments, and returns the document."""

    def document(*arguments):
        return json.loads(run("report", *arguments, "--json").stdout)

    return document


@pytest.fixture
def only_point(report):
    """A function that runs `report`, and returns its one point."""

    def point(*arguments):
        (the_point,) = report(*arguments)["points"]
        return the_point

    return point
