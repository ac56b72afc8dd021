"""Print docs/python-reference.md from the public API's NumPy-style docstrings."""

import importlib
import inspect
from annotationlib import Format
from collections.abc import Iterator
from typing import Any

import docstring_parser

INTRODUCTION = """\
# Python reference

`make docs` generates this page from the docstrings. [python.md](python.md) is the guide.
"""
# The packages contribute their `__all__`; the modules, the names listed here.
PUBLIC_PACKAGES = (
    "ecgid",
    "ecgid.driving",
    "ecgid.driving.fleet",
    "ecgid.medical.custom",
    "ecgid.medical.fetal",
    "ecgid.medical.holter",
    "ecgid.medical.monitor",
    "ecgid.medical.rhythm",
    "ecgid.medical.twelve_lead",
    "ecgid.shared.readers",
)
PUBLIC_MODULE_MEMBERS = {
    "ecgid.biometric.matching.pairs": ("MatchResult",),
    "ecgid.biometric.evaluation.manifest": ("IdentityEvaluation", "evaluate_manifest"),
    "ecgid.biometric.results": ("EnrollmentResult", "IdentificationResult", "VerificationResult"),
    "ecgid.medical.af": ("af_probability", "find_af"),
    "ecgid.medical.af_risk": ("AfRiskResult",),
    "ecgid.medical.apnea": ("ApneaResult",),
    "ecgid.medical.heart_failure": ("HeartFailureResult",),
    "ecgid.medical.vf": ("find_ventricular_rhythms", "find_vf"),
    "ecgid.shared.hrv": ("Hrv", "measure_hrv", "normal_intervals"),
    "ecgid.shared.report": ("write_report",),
}


def iter_public_objects() -> Iterator[tuple[str, Any]]:
    """Yield each public function, class and method once, with its shortest qualified name."""
    names_by_module = {name: importlib.import_module(name).__all__ for name in PUBLIC_PACKAGES}
    listed = set()
    for module_name, names in (names_by_module | PUBLIC_MODULE_MEMBERS).items():
        for name in names:
            value = getattr(importlib.import_module(module_name), name)
            if not (inspect.isclass(value) or inspect.isfunction(value)) or value in listed:
                continue
            listed.add(value)
            yield f"{module_name}.{name}", value
            for member_name in list_member_names(value) if inspect.isclass(value) else ():
                member = getattr(value, member_name, None)
                is_routine = inspect.isfunction(member) or inspect.ismethod(member)
                if not member_name.startswith("_") and (is_routine or isinstance(member, property)):
                    yield f"{module_name}.{name}.{member_name}", member


def list_member_names(class_: type) -> list[str]:
    """List the names that a class defines, or inherits from another class of ecgid."""
    bases = [base for base in class_.__mro__ if base.__module__.startswith("ecgid")]
    return list(dict.fromkeys(name for base in bases for name in vars(base)))


def list_parameters(function: Any) -> list[inspect.Parameter]:
    signature = inspect.signature(function, annotation_format=Format.STRING)
    return [parameter for name, parameter in signature.parameters.items() if name != "self"]


def parse_docstring(value: Any) -> docstring_parser.Docstring:
    return docstring_parser.parse(inspect.getdoc(value), docstring_parser.DocstringStyle.NUMPYDOC)


def format_signature(name: str, function: Any) -> str:
    """Format a call with the parameters' names and their scalar defaults."""

    def simplify_parameter(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        is_printable = default is parameter.empty or isinstance(default, str | float | int | None)
        return parameter.replace(
            annotation=parameter.empty, default=default if is_printable else ...
        )

    signature = inspect.Signature([*map(simplify_parameter, list_parameters(function))])
    return f"`{name.rpartition('.')[2]}{str(signature).replace('=Ellipsis', '=...')}`"


def format_entry(entry: docstring_parser.DocstringMeta) -> str:
    description = " ".join((entry.description or "").split())
    match entry:
        case docstring_parser.DocstringParam(arg_name=name, type_name=type_name):
            return f"- `{name}`{f' ({type_name})' if type_name else ''}: {description}"
        case docstring_parser.DocstringReturns(type_name=type_name, is_generator=is_generator):
            return f"- {'Yields' if is_generator else 'Returns'} `{type_name}`: {description}"
        case docstring_parser.DocstringRaises(type_name=type_name):
            return f"- Raises `{type_name}`: {description}"
        case docstring_parser.common.DocstringExample(snippet=snippet):
            return f"\n```pycon\n{'\n'.join(filter(None, [snippet, entry.description]))}\n```"
    return f"\n{description}"


def format_object(name: str, value: Any) -> str:
    docstring = parse_docstring(value)
    is_member = any(part[0].isupper() for part in name.split(".")[:-1])
    paragraphs = [
        f"### {'.'.join(name.split('.')[-2:])}" if is_member else f"## {name}",
        format_signature(name, value) if inspect.isroutine(value) else "",
        docstring.short_description,
        docstring.long_description,
        "\n".join(format_entry(entry).removesuffix(": ") for entry in docstring.meta).strip(),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def render_page() -> str:
    return "\n".join([INTRODUCTION, *(format_object(*item) for item in iter_public_objects())])


if __name__ == "__main__":
    print(render_page(), end="")
