"""What the scenario Counted shows, by the runtime's version."""

import re

import pytest

from stage import DOTNET_MAJOR

needs_runtime_meter = pytest.mark.skipif(DOTNET_MAJOR < 9, reason="needs the Meter of .NET 9")


def tagged(text):
    """.NET 8 does not tell a Meter's own tags."""
    return text if DOTNET_MAJOR >= 9 else re.sub(r" ?\[region=eu\]|region=eu[,;]?", "", text)
