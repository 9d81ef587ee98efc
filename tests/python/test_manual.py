import doctest

from support import ROOT


def test_the_examples_of_the_manual():
    outcome = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False, encoding="utf-8")
    assert outcome.failed == 0 and outcome.attempted > 15
