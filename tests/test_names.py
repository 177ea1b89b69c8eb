import re
from collections import Counter

from support import ROOT


def test_no_two_classes_share_a_name():
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "src" / "basefit").rglob("*.py")]
    names = Counter(name for text in sources for name in re.findall(r"^ *class _*(\w+)[(:]", text, re.M))
    assert len(names) > 100
    assert [name for name, times in names.items() if times > 1] == []
