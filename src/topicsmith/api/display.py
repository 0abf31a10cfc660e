"""Tables of topics that can be read when printed."""

from typing import Any

import polars as pl

_MOST_ROWS, _MOST_CHARACTERS = 100, 2_000


class TopicTable(pl.DataFrame):
    """A frame that shows all of each topic's words, where Polars would show two or three."""

    def __str__(self) -> str:
        with _uncut():
            return super().__str__()

    def _repr_html_(self, **options: Any) -> str:
        with _uncut():
            return super()._repr_html_(**options)


def _uncut() -> pl.Config:
    return pl.Config(
        tbl_rows=_MOST_ROWS, fmt_str_lengths=_MOST_CHARACTERS, fmt_table_cell_list_len=-1
    )
