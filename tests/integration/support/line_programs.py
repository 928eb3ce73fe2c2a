"""tests/programs/lines, with its PDB beside it, or in it, with the source, inside a bundle."""

from harness import REPO

FOLDER = "tests/programs/lines"
SOURCE = REPO / FOLDER / "Program.cs"


def beside(box):
    return box.stage.project(FOLDER)


def bundled(box):
    return box.stage.published(FOLDER, "Lines-bundled", "DebugType=embedded",
                               "EmbedAllSources=true", "PublishSingleFile=true",
                               "SelfContained=false", "UseCurrentRuntimeIdentifier=true") / "Lines"


def line_of(comment, source=SOURCE):
    """The number of the one line that holds this text."""
    (number,) = [i for i, text in enumerate(source.read_text().splitlines(), 1) if comment in text]
    return number
