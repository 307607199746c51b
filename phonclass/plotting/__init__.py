"""Figures of a model at work. They use no pyplot, and leave matplotlib's settings alone."""

from phonclass.plotting.evaluation import plot_evaluation
from phonclass.plotting.files import check_figure_path, save_figure
from phonclass.plotting.reducing import Sound
from phonclass.plotting.timeline import plot

__all__ = ["Sound", "check_figure_path", "plot", "plot_evaluation", "save_figure"]
