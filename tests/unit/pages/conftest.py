import pytest

from textfocus.pages.render import render


@pytest.fixture
def page_with(tmp_path, open_page):
    """Opens the base page with some HTML as its content."""

    def open_content(content):
        html = render("base.html").replace("</main>", f"{content}</main>")
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        return open_page(tmp_path / "page.html")

    return open_content
