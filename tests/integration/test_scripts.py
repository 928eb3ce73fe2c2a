"""The project's own checks can fail."""

from harness import REPO


def test_the_include_check_refuses_an_include_against_the_layers(box):
    for folder in ("lib", "lib/base", "config", "loader", "agent", "cli"):
        box.mkdir(folder)
    check = [box.copy(REPO / "scripts/check-includes"), box.path]
    box.write("cli/a.c", '#include "lib/base/vec.h"\n')
    box.run(check)
    for include in ('"cli/a.h"', '"lib/../cli/a.h"', "<cli/a.h>"):
        box.write("lib/a.c", f"#include {include}\n")
        assert "lib/a.c:1" in box.run(check, status=1).stdout
