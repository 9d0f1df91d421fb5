"""Whether a parfor gets workers depends on timing, so this takes the optimised program."""

import pytest

PLAN = """cp rand 60 1 1000 0 0 1 1 uniform R
parfor i from 1 to 60 do
  cp rand 4 4 1000 -1 1 1 i uniform A
  for k from 1 to 1000 do
    cp rev A A
    cp ucumk+ A A
    cp sin A A
  end
  cp uak+ A s
  cp leftIndex R s i i 1 1 R
  cp print i
end
cp toString target=R decimal=6 text
cp print text
"""


def test_trips_of_short_steps_get_workers_and_the_same_answer(cli):
    def output(command, *flags):
        return cli(command, "-", "--device", "cpu", *flags, stdin=PLAN).stdout

    assert "workers" in output("explain", "--threads", 3)
    assert output("run", "--threads", 3) == output("run", "--threads", 1)


@pytest.mark.parametrize("flags", [["--threads", 1], ["--threads", 3, "--deterministic"]])
def test_some_flags_keep_the_trips_in_order(cli, flags):
    assert "workers" not in cli("explain", "-", "--device", "cpu", *flags, stdin=PLAN).stdout
