"""Images, and maps over them."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from shortcut.plots.style import WIDTH, panels


def gallery(rows: Mapping[str, Sequence], titles: Sequence[Sequence[str]] = ()) -> Figure:
    """Show labelled rows of pictures.

    Args:
        rows: each row's label and its pictures. A picture is an image (3 × size × size), a map of magnitudes
            (size × size), or None for a gap.
        titles: a list of titles for each row, starting from the first.

    Example:
        >>> import numpy as np
        >>> import shortcut as sc
        >>> pictures = [np.full((3, 8, 8), 0.5), np.eye(8)]
        >>> sc.plots.gallery({"Probe": pictures}, titles=[["Image", "Map"]]).savefig("gallery.png")
    """
    columns = max(6, *map(len, rows.values()))
    figure, axes = panels(len(rows) * columns, columns, height=0.93 * WIDTH / columns + 0.2 * (len(titles) > 1))
    for ax in axes:
        ax.set(xticks=[], yticks=[], frame_on=False)
    for row, (name, pictures) in enumerate(rows.items()):
        axes[row * columns].set_ylabel(name, fontsize=9)
        for column, picture in enumerate(pictures):
            if picture is not None:
                ax = axes[row * columns + column]
                pixels = picture.transpose(1, 2, 0) if picture.ndim == 3 else picture
                ax.imshow(pixels, "magma", vmin=0, interpolation="none")
                ax.set_title(titles[row][column] if row < len(titles) else "", fontsize=8)
    return figure
