"""The credits that go beside the assets, as their licences ask."""

from collections.abc import Iterable, Sequence

from depth_perception.rendering.assets.storage import Description

_SWEET_HOME = "Debian's `sweethome3d-furniture`, converted by Emmanuel Puybaret / eTeks"
_SOURCES = {
    "BlendSwap-CC-0": (f"Blend Swap contributors; {_SWEET_HOME}", "CC0"),
    "BlendSwap-CC-BY": (f"Blend Swap contributors; {_SWEET_HOME}", "CC BY 3.0"),
    "KatorLegaz": (f"Andrew Kator and Jennifer Legaz, 2003-2008; {_SWEET_HOME}", "CC BY 3.0 US"),
    "Reallusion": (f"Reallusion, 2008-2011; {_SWEET_HOME}", "CC BY 3.0 US"),
    "Scopia": (f"Scopia Visual Interfaces Systems, s.l.; {_SWEET_HOME}", "CC BY 3.0"),
    "aws": ("Amazon.com, Inc. or its affiliates; the AWS RoboMaker worlds", "MIT-0"),
    "ycb": (
        "The YCB Object and Model Set, by Calli, Singh, Walsman, Srinivasa, Abbeel and Dollar; "
        "repackaged by Elpis Lab",
        "MIT for the repository; CC BY 4.0 for the set, as far as we know",
    ),
    "robosuite": (
        "Stanford Vision and Learning Lab and UT Robot Perception and Learning Lab",
        "MIT, the package's licence",
    ),
    "miniworld": ("Miniworld contributors, Farama Foundation", "Apache, the package's licence"),
}
_UNKNOWN = ("The creators below", "Not known here: see the library's own terms")


def credits_page(models: Sequence[Description], texture_sources: Iterable[str]) -> str:
    """Markdown that names each source in use, and the creator of each model."""
    sources = sorted({*(model.source for model in models), *texture_sources})
    lines = [
        "# Credits",
        "",
        "All models were changed: simplified, quantised and turned, with their textures scaled down",
        "and recompressed. Their wood, fabric, stone and carpet also cover other surfaces.",
        "",
        "| source | by | licence |",
        "|---|---|---|",
        *(f"| {source} | {' | '.join(_SOURCES.get(source, _UNKNOWN))} |" for source in sources),
        "",
        "| model | creator | source |",
        "|---|---|---|",
        *(f"| {model.name} | {model.creator} | {model.source} |" for model in models),
    ]
    return "\n".join(lines) + "\n"
