import pytest

from facetmine_ingest.analysis.abbreviations import find_abbreviations
from facetmine_ingest.analysis.text import MAX_BLOCKS, MAX_CHARACTERS, clean

PAGE = """<!DOCTYPE html><html><head><title>Harbour</title><style>p {color: red}</style></head>
<body><div class="top"><ul><li><a href="/">Home page</a></li><li><a href="/s">Sport desk</a></li>
<li><a href="/w">Weather maps</a></li></ul></div><div id="content"><h1>Ferry strike ends</h1>
<p>The ferry crews returned to work after the port authority agreed to a pay rise, and the first
boats left the harbour at dawn with a full load of commuters and delivery vans.</p>
<p>Union leaders said that the deal protects night shifts and pensions, while the authority warned
that ticket prices on the island routes may have to rise to pay for it.</p></div>
<footer>Cookie policy</footer><script>track("visitor")</script></body></html>"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A <em>sports</em> car &amp; a caf&eacute;", ["A sports car & a café"]),
        ("<p>Red\n\n wine</p><ul><li>Oak</li><li>cask</li></ul>", ["Red wine", "Oak", "cask"]),
        ("&lt;b&gt;Bold&lt;/b&gt; claims &amp;amp; lies", ["Bold claims & lies"]),
        ("if a<b and c>d use <stdio.h>", ["if a<b and c>d use <stdio.h>"]),
        ("Tyres<script>var x = 1</script><!-- note -->", ["Tyres"]),
        ("AT&T &copy it", ["AT&T &copy it"]),
        ("<html><body><nav>Home</nav><div class='menu'>Shop</div>Tents</body></html>", ["Tents"]),
        ("See https://example.org/a or me@example.org now", ["See - or - now"]),
        ("请访问www.example.com了解详情", ["请访问 - 了解详情"]),
        ("soft\xadware\x00 and\ud800 cafe\u0301", ["software and café"]),
        ("Re: Fwd: Brake pads", ["Brake pads"]),
        ("Kit list\n- tent pegs\n- stove\n\nNotes", ["Kit list", "tent pegs", "stove", "Notes"]),
        (
            "From: a@example.org\nSomeone writes:\n> The mechanic told me to replace the front "
            "brake\n> pads soon.\n\nDo it.\n-- \nA motto",
            ["The mechanic told me to replace the front brake pads soon.", "Do it."],
        ),
        ("12 + 30 = 42", []),
    ],
)
def test_clean(text, expected):
    assert clean([text]) == expected


def test_a_page_keeps_only_its_main_text():
    text = " ".join(clean([PAGE]))
    assert "the first boats left the harbour" in text
    assert "ticket prices" in text
    assert not [word for word in ("Home", "Weather", "Cookie", "visitor", "<") if word in text]


def test_a_long_page_head_does_not_use_up_the_limit():
    page = PAGE.replace("</head>", f"<script>{'var a = 1;' * 30_000}</script></head>")
    assert clean([page]) == clean([PAGE])


def test_a_tag_with_endless_attributes_is_not_parsed():
    attributes = " ".join(f"a{number}=1" for number in range(100_000))
    assert clean([f"<p>Tents</p><p {attributes}>"])[1].startswith("< p a0=1")
    assert clean([f'<p>Tents</p><p title="{attributes}">Stoves']) == ["Tents", "Stoves"]


@pytest.mark.parametrize("texts", [["word " * 200_000], ["a 汉" + "字" * 10**6], ["ab"] * 10**5])
def test_text_is_bounded(texts):
    blocks = clean(texts)
    assert MAX_BLOCKS <= sum(map(len, blocks)) <= MAX_CHARACTERS
    assert len(blocks) <= MAX_BLOCKS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She has binge eating disorder (BED).", [("BED", "binge eating disorder")]),
        ("the NBA (National Basketball Association)", [("NBA", "National Basketball Association")]),
        ("at the Department of Energy (DOE)", [("DOE", "Department of Energy")]),
        ("two sport utility vehicles (SUVs)", [("SUV", "sport utility vehicles")]),
        ("of deoxyribonucleic acid (DNA)", [("DNA", "deoxyribonucleic acid")]),
        ("the NBA (see below) in Boston (USA) or Paris (France)", []),
    ],
)
def test_abbreviations(text, expected):
    assert find_abbreviations(text) == expected
