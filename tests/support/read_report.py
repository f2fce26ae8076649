"""Usage: read_report.py FILE  Reads a report with a parser that shares nothing with dnnprobe.

It prints the cases' names as JSON, a line each. Markdown is read as cmark-gfm renders it.
"""
import csv
import html.parser
import json
import subprocess
import sys
import xml.etree.ElementTree


class Page(html.parser.HTMLParser):
    """Every element of a page, with its attributes and its own text."""

    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.open = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        element = {"tag": tag, "text": "", "path": [e["tag"] for e in self.open], **dict(attrs)}
        self.elements.append(element)
        if tag not in ("br", "meta", "input"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        if self.open:
            self.open[-1]["text"] += data


def from_json(text):
    return [case["name"] for case in json.loads(text)["cases"]]


def from_xml(text):
    suite = xml.etree.ElementTree.fromstring(text).find("testsuite")
    cases = suite.findall("testcase")
    assert int(suite.get("tests")) == len({case.get("name") for case in cases})
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure"))
    assert int(suite.get("skipped")) == len(suite.findall("testcase/skipped"))
    for failure in suite.findall("testcase/failure"):
        assert "reproduce: dnnprobe --" in failure.text
    return [case.get("name").rsplit(": --", 1)[0] for case in cases]


def from_csv(text):
    rows = list(csv.DictReader(text.lstrip("\ufeff").splitlines(keepends=True), strict=True))
    for row in rows:
        assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in row.values())
    return [row["name"].removeprefix("'") for row in rows]


def from_markdown(text):
    command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough", "-e", "autolink"]
    page = Page(subprocess.check_output(command, input=text, encoding="utf-8"))
    assert not {e["tag"] for e in page.elements} & {"a", "img", "script", "em", "del", "b"}
    rows = [i for i, e in enumerate(page.elements) if e["tag"] == "tr" and "tbody" in e["path"]]
    return [page.elements[i + 2]["text"] for i in rows]


def from_html(text):
    page = Page(text)
    assert not [e for e in page.elements if "src" in e or "href" in e]
    scripts = [e for e in page.elements if e["tag"] == "script"]
    assert len(scripts) == 2
    drawn = [e["text"] for e in page.elements if e["tag"] == "b" and "td" in e["path"]]
    return drawn or [row["name"] for row in json.loads(scripts[0]["text"])]


READERS = {"json": from_json, "xml": from_xml, "csv": from_csv, "md": from_markdown,
           "html": from_html}
with open(sys.argv[1], encoding="utf-8", newline="") as stream:
    for name in READERS[sys.argv[1].rsplit(".", 1)[1]](stream.read()):
        sys.stdout.buffer.write(json.dumps(name, ensure_ascii=False).encode() + b"\n")
