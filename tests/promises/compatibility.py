"""Finds what a program written against one OpenAPI document would trip over in another."""

_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")


class Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new

    def breaks(self):
        for path, operations in self.old["paths"].items():
            for method, before in operations.items():
                place = f"{method.upper()} {path}"
                if after := self.new["paths"].get(path, {}).get(method):
                    yield from self._operation(before, after, place)
                else:
                    yield f"{place} is gone"

    def _operation(self, before, after, place):
        if before["operationId"] != after["operationId"]:
            yield f"{place} has another operation id"
        if after.get("security") and not before.get("security"):
            yield f"{place} now needs a key"
        yield from self._schema(_parameters(before), _parameters(after), f"{place} parameters", sent=True)
        yield from self._content(before.get("requestBody", {}), after.get("requestBody", {}), place, sent=True)
        for status, reply in before["responses"].items():
            if status in after["responses"]:
                yield from self._content(reply, after["responses"][status], f"{place} {status}", sent=False)
            else:
                yield f"{place} no longer answers {status}"

    def _content(self, before, after, place, sent):
        for media_type, body in before.get("content", {}).items():
            if media_type in after.get("content", {}):
                new = after["content"][media_type].get("schema", {})
                yield from self._schema(body.get("schema", {}), new, place, sent)
            else:
                yield f"{place} has lost {media_type}"

    def _schema(self, before, after, place, sent):
        """All that could be sent must still be accepted; all that can be received must be of a kind known before."""
        olds, news = _choices(self.old, before), _choices(self.new, after)
        if sent:
            attempts = [[list(self._shape(old, new, place, sent)) for new in news] for old in olds]
        else:
            attempts = [[list(self._shape(old, new, place, sent)) for old in olds] for new in news]
        for found in attempts:
            yield from min(found, key=len)

    def _shape(self, before, after, place, sent):
        wide, narrow = (after, before) if sent else (before, after)
        if wide.get("type") not in (None, narrow.get("type")):
            yield f"{place} has another type"
        if sent:
            yield from _tightened(before, after, place)
        for name in set(wide.get("required", [])) - set(narrow.get("required", [])):
            yield f"{place}.{name} is {'now required' if sent else 'no longer always there'}"
        for name, field in before.get("properties", {}).items():
            if name in after.get("properties", {}):
                yield from self._schema(field, after["properties"][name], f"{place}.{name}", sent)
            else:
                yield f"{place}.{name} is gone"
        for inner in ("items", "additionalProperties"):
            if isinstance(before.get(inner), dict) and isinstance(after.get(inner), dict):
                yield from self._schema(before[inner], after[inner], f"{place}[]", sent)


def _tightened(before, after, place):
    allowed = [schema.get("enum", [schema["const"]] if "const" in schema else None) for schema in (before, after)]
    if allowed[1] and not (allowed[0] and set(allowed[0]) <= set(allowed[1])):
        yield f"{place} accepts fewer values"
    for bounds, sign in ((_UPPER_BOUNDS, 1), (_LOWER_BOUNDS, -1)):
        for bound in bounds:
            if bound in after and (bound not in before or sign * after[bound] < sign * before[bound]):
                yield f"{place} has a tighter {bound}"
    if after.get("pattern") not in (None, before.get("pattern")):
        yield f"{place} has another pattern"
    if before.get("default") != after.get("default"):
        yield f"{place} has another default"


def _choices(document, schema):
    rest = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf")}
    if "$ref" in schema:
        return _choices(document, document["components"]["schemas"][schema["$ref"].rpartition("/")[2]] | rest)
    options = schema.get("anyOf") or schema.get("oneOf")
    return [choice for option in options for choice in _choices(document, option | rest)] if options else [schema]


def _parameters(operation):
    given = operation.get("parameters", [])
    return {
        "properties": {parameter["name"]: parameter["schema"] for parameter in given},
        "required": [parameter["name"] for parameter in given if parameter.get("required")],
    }
