from mvtrack.report.plots import write_plot


def test_every_panel_and_curve_is_named_as_given(tmp_path):
    curves = {"_first": ([0, 1], [1, 0]), r"$\cost$": ([0], [0.5])}
    write_plot(tmp_path / "plot.svg", dict.fromkeys("ABCD", curves), "rate", limits=(0, 1))
    svg = (tmp_path / "plot.svg").read_text()
    assert [svg.count(f"<!-- {text} -->") for text in (*curves, "rate", "D")] == [4, 4, 4, 1]
