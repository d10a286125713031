"""Python's names for the kit's options are the TypeScript ones in snake case."""

import re
from collections.abc import Mapping
from typing import Any

_OPTIONS = re.compile(
    r"\b(?:mayFail|mayReject|faultSet|keepGoing|maxSteps|slowCalls|sameTick|leftoverTimers"
    r"|readOnly|dependsOn|failureLeaves|fakeOnly|inOrder|closesWithParent|strictAdds"
    r"|defineBackend|withoutFaults)\b"
)


def camel(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])_([a-z])", lambda match: match[1].upper(), name)


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])[A-Z]", lambda match: "_" + match[0].lower(), name)


def camel_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is None is left out, so that it has its default."""
    return {camel(name): value for name, value in options.items() if value is not None}


def in_python_words(text: str) -> str:
    """Respells the options that a message of the kit's names."""
    text = text.replace("only through words and backend", "only under locks and through backend")
    return _OPTIONS.sub(lambda match: snake(match[0]), text)


def with_python_advice(report: str) -> str:
    """A report also has the user's own text, so only whole phrases of the kit's are replaced."""
    return report.replace("raise maxSteps if it", "raise max_steps if it").replace(
        "Load the code with rig.load to make its modules' state fresh for each run.",
        "Make it inside the scenario, or reset it there.",
    )
