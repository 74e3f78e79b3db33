"""Pictures of a language and its model, and the page that holds them. docs/pictures.md describes them."""

from synth.views.canvas import Picture
from synth.views.document import Report
from synth.views.notebook import picture
from synth.views.page import Trace, dfa_picture, language_report, report, trace

__all__ = ["Picture", "Report", "Trace", "dfa_picture", "language_report", "picture", "report", "trace"]
