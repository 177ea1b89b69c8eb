"""What a column's name hints at. A hint only picks what to measure; alone it raises no finding."""

import re

ENTITY = re.compile(
    r"\b(id|uid|uuid|key|subject|patient|user|customer|client|person|participant|member|student|player"
    r"|account|household|device|machine|session|speaker|author|animal|batch|group|entity)s?\b|userid|编号|用户|患者"
)
# Places and kinds recur in new rows, however many values they have.
CATEGORY = re.compile(
    r"^(city|town|country|state|county|province|region|district|area|zone|zip|zipcode|postal|postcode"
    r"|neighbou?rhood|category|type|kind|class|brand|make|model|genre|colou?r|language|occupation|job"
    r"|industry|sector|department|channel)$"
)
FILLERS = ("no", "nr", "num", "number", "code", "name")
TIME = re.compile(
    r"^(t|ts|time|timestamp|epoch|date|datetime|year|yr|day|week|month|period|step)$|timestamp|日期|时间"
)


def in_words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).lower()


def names_an_entity(name: str) -> bool:
    """Only the last word counts: `customer_age` is an age."""
    words = [word for word in in_words(name).split() if word not in FILLERS]
    return bool(words and ENTITY.search(words[-1]))


def names_a_category(name: str) -> bool:
    words = [word for word in in_words(name).split() if word not in (*FILLERS, "id", "key")]
    return bool(words and CATEGORY.search(words[-1]))


def names_a_time(name: str) -> bool:
    words = in_words(name)
    return bool(
        TIME.search(words) or re.search(r" (date|ts|at)$|^(time|day|week|month) (index|id|no)$", words)
    )
