"""An HTML page, taken apart."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.elements, self._words = [], []
        self.feed(content.decode())

    @property
    def text(self):
        """What a reader sees, on one line."""
        return " ".join(" ".join(self._words).split())

    def all(self, tag, style=""):
        """The attributes of each such element that has these classes."""
        found = (attributes for name, attributes in self.elements if name == tag)
        return [each for each in found if set(style.split()) <= set(each.get("class", "").split())]

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.elements and self.elements[-1][0] != "style":
            self._words.append(data)
