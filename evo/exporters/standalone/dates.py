"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import datetime

_TIME = re.compile(
    r"(?:T|\b)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([AP]M)? ?(?:Z|UTC|GMT)?"
    r"(?:([-+])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_FILLERS = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b")
_FORMS = "%Y %m %d", "%d %b %Y", "%b %d %Y"


def days_since_1970(text: str, day_first: bool) -> float | None:
    seconds = 0.0
    if time := _TIME.search(text):
        hour, minute, second, half, sign, zone_hours, zone_minutes = time.groups("0")
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.upper() == "PM")
        zone = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
        seconds = 60 * (60 * hours + int(minute) - zone) + float(second)
        text = text.replace(time[0], " ")
    parts = re.findall(r"\d+|[a-z]+", _FILLERS.sub("", text.lower()))
    date = " ".join(part if part.isdigit() else part[:3] for part in parts)
    order = "%d %m" if day_first else "%m %d"
    for form in (*_FORMS, f"{order} %Y", f"{order} %y"):
        with suppress(ValueError):
            return (datetime.strptime(date, form) - datetime(1970, 1, 1)).days + seconds / 86400
    return None
