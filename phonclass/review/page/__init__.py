"""One self-contained HTML page on which to sort, see and hear an audit's suspects."""

from phonclass.review.page.document import audit_page

__all__ = ["audit_page"]
