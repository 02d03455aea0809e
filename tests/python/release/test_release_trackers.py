"""`tilewright release requests`, on trackers as people type and save them."""

import json

import pytest
from release_support import ROOT, URL, Repository, request

SAMPLES = [ROOT / "tests/trackers" / name for name in ("markdown.md", "browser.txt", "gh.json")]


@pytest.fixture
def tool(tmp_path):
    return Repository(tmp_path)


def read(tool, text):
    found = tool.json("requests", "-", stdin=text)["requests"]
    return [(item["trunk"], item["release"], item["category"]) for item in found]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_samples(tool, sample, encoding, line_end):
    saved = tool.path / "tracker"
    saved.write_text(sample.read_text(encoding="utf-8"), encoding=encoding, newline=line_end)
    expected = json.loads(sample.with_suffix(".expected.json").read_text())
    assert tool.json("requests", saved) == expected


@pytest.mark.parametrize(
    ("line", "numbers"),
    [
        (f"{URL}/pull/41/files and {URL}/pull/42#issuecomment-7", [41, 42]),
        (f"[the fix]({URL}/pull/41), see #9", [41]),
        ("#41, #42 and owner/project#43 (after #9)", [41, 42, 43]),
        ("Follow-up to #41 #43", [43]),
        (f"{URL}/issues/41", []),
        (f"[#41]({URL}/issues/41)", []),
        (f"{URL}/blob/main/a.md#12", []),
        ("0123456789abcdef0123456789abcdef01234567", []),
        ("it will land later", []),
        ("#99999999999999999999", []),
    ],
)
def test_pull_requests_on_a_line(tool, line, numbers):
    assert read(tool, request(line, "#50", "docs")) == [(numbers, [50], "docs")]


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("Crash, and a regression", "critical"),
        ("new-feature-fix", "new-feature-fix"),
        ("Test/CI", "release-only"),
        ("a special docker decision", None),
        (f"see {URL}/docs/a", None),
        ("(3)", "new-feature-fix"),
        ("2. Regression", "critical"),
        ("3x slower, a regression", "regression"),
        ("2.1 regressed", "regression"),
        ("9", None),
        ("", None),
    ],
)
def test_categories(tool, text, category):
    assert read(tool, request("#1", "#2", text)) == [([1], [2], category)]


@pytest.mark.parametrize(
    "text",
    [
        "**Link to landed trunk PR:** #1\n**Link to release branch PR**: #2\n"
        "**Criteria Category:** doc",
        "### Link to the landed master PR\n\n+ #1\n### LINK TO RELEASE BRANCH PR\n#2\n"
        "### Criteria category\n\nDocs",
        "Lnik to landed trunk PR:\n1. #1\nLink to release branch PR:\n1. #2\n"
        "Criteria Category:\n1. Docs",
        "- Link to landed trunk PR:\xa0#1\n- Link to release branch PR:\n\t- #2\n"
        "- Criteria Category: 4",
    ],
)
def test_ways_to_type_the_form(tool, text):
    assert read(tool, text) == [([1], [2], "docs")]


def test_a_number_follows_the_issues_own_criteria(tool):
    steps = "How to ask:\n\n1. Land it.\n2. Open a PR against the release branch.\n\n"
    criteria = "1. Regressions\n2. Crashes\n3. Small fixes\n4. Test/CI\n5. Documentation\n\n"
    asked = "".join(request("NA", f"#{number}", number) for number in range(2, 7))
    expected = ["critical", None, "release-only", "docs", None]
    as_json = json.dumps({"body": steps + criteria, "comments": [{"body": asked}]})
    for text in (criteria + steps + asked, as_json):
        assert [category for _, _, category in read(tool, text)] == expected
    assert read(tool, steps + asked)[0][2] == "critical"


@pytest.mark.parametrize("divider", ["----", "**docs-team** commented", "[docs-team]"])
def test_a_request_ends_with_its_comment(tool, divider):
    text = f"Link to release branch PR: #2\nCriteria Category:\n\n{divider}\n\nA crash"
    assert read(tool, text) == [([], [2], None)]


def test_a_repeat_counts_as_the_earlier(tool):
    text = request("#1", "#2 #3", "docs") + request("#4", "#3 #2", "crash")
    text += request("#5", "NA", "docs") + request("#6", "NA", "docs")
    assert read(tool, text) == [([1], [2, 3], "docs"), ([5], [], "docs"), ([6], [], "docs")]


def test_json_as_it_is_pasted(tool):
    text = json.dumps({"body": "", "comments": [{"body": request("#1", "#2", "docs")}]})
    for pasted in (f"```json\n{text}\n```\n", f"// Saved today\n{text}", f"\x1b[1;37m{text}\x1b[m"):
        assert read(tool, pasted) == [([1], [2], "docs")]


def test_some_other_file_draws_a_warning(tool):
    assert "is it the tracker?" in tool.release("requests", ROOT / "LICENSE").stderr


def test_the_plain_listing_shows_what_needs_settling(tool):
    listing = tool.release("requests", SAMPLES[0]).stdout.splitlines()
    assert listing[1].split() == "critical trunk #2110, #2112; release #2135".split()
    assert listing[4].endswith('it says "small bug fix, nice to have"')
    assert listing[5] == "5 requests."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "is empty"),
        (b'{"body": "a",\n "comments": [', "line 2: bad JSON"),
        (b'{"title": "a"}', "--json body,comments"),
        (b'[{"body": "a"}]', "--json body,comments"),
        (b'{"body": "a", "comments": [3]}', "without a"),
        (b'{"a":' * 1000, "nesting too deep"),
        (b"PK\x03\x04\x00\x00", "is not text"),
        (b"a" * (2**24 + 1), "limit of 16 MiB"),
        (request(" ".join(f"#{n}" for n in range(1, 2000)), "", "").encode(), "limit of 1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_trackers(tool, content, message):
    (tool.path / "tracker").write_bytes(content)
    assert message in tool.release("requests", "tracker", status=1).stderr
