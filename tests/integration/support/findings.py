"""What holds for every finding."""

import shlex


def assert_next_shows_the_blamed(box, findings):
    for finding in findings:
        shown = box.selftrace(*shlex.split(finding["next"])[1:]).stdout
        assert shown and (finding["method"] or "") in shown, finding
