"""Write a batch and read its results."""

import json


def write_batch(path, lines):
    """Each line is its text, an object, or an id with a regex."""
    objects = [{"id": line[0], "regex": line[1]} if isinstance(line, tuple) else line for line in lines]
    path.write_text("".join((x if isinstance(x, str) else json.dumps(x)) + "\n" for x in objects))
    return path


def read_results(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def statuses(lines):
    return [(line["id"], line["status"]) for line in lines]
