"""The tables of `--ranks`, which compare methods across datasets."""

from lbpbench.errors import UserError, pluralised
from lbpbench.report.layout import Layout
from lbpbench.report.ranks import Pair, Ranking, datasets_needed
from lbpbench.report.scores import Scores
from lbpbench.report.tables.grid import highest
from lbpbench.report.tables.notes import notes
from lbpbench.report.tables.records import Records
from lbpbench.report.tables.table import Figure, Table, figure, p_value
from lbpbench.results.statistics import LEVEL
from lbpbench.tasks.metrics import Unit

MOST_PAIRS = 45  # With more pairs than ten methods have, only those that differ are listed.


def ranked(layout: Layout) -> tuple[Scores, Ranking]:
    """Return each method's score on each dataset, and the methods' ranking by those scores."""
    layout.check_single_scores("--ranks")
    if len((scores := Scores.of(layout)).methods) < 2:
        axes = " and ".join(layout.method_axes) or "nothing"
        raise UserError(
            "--ranks needs two methods that each have a figure on every dataset. "
            f"These cells' methods differ in {axes}."
        )
    return scores, Ranking(scores.signed_scores)


def _pairs(layout: Layout, scores: Scores, ranking: Ranking) -> list[Pair]:
    """Test every pair of methods, or only the pairs with a method that `--against` names."""
    if not layout.options.against:
        return ranking.pairs()
    baselines = set(layout.select(layout.options.against, "--against")[1])
    among = [k for k, entries in enumerate(scores.entries) if baselines.issuperset(entries)]
    if not among:
        raise UserError("--against: with --ranks, it must name a method that is ranked.")
    return ranking.pairs(among)


def too_few(datasets: int, pairs: int) -> str:
    """Return a warning if there are too few datasets to test this many pairs, or else ""."""
    if datasets >= (needed := datasets_needed(pairs)):
        return ""
    return (
        f"Too few datasets to tell: with {datasets}, no pair of methods could differ at "
        f"{LEVEL:.0%}, however large the lead. "
        f"Testing {pluralised(pairs, 'pair')} takes {needed}."
    )


def tables(layout: Layout) -> list[Table]:
    """Return the table of mean ranks, and then the table of pairs if any pair is listed."""
    scores, ranking = ranked(layout)
    decimals = layout.decimals(scores.metrics[0])
    pairs, count = _pairs(layout, scores, ranking), len(scores.figures)
    used = layout.narrowed([entry for entries in scores.entries for entry in entries])
    best, rows = highest(dict(enumerate(-ranking.means)), 2), []
    for k in ranking.order:
        mean = Figure(figure(scores.figures[:, k].mean(), None, decimals))
        rows.append(([scores.methods[k]], [Figure(f"{ranking.means[k]:.2f}", k in best), mean]))
    remarks = list(filter(None, [too_few(count, len(pairs))]))
    if count > 1:
        statistic, p = ranking.friedman
        freedom = pluralised(len(rows) - 1, "degree")
        caution = ", which is a rough figure for so few datasets" if count < 10 else ""
        remarks.append(
            f"Friedman's test: chi-square {statistic:.2f} on {freedom} of freedom, "
            f"p {p_value(p)}{caution}."
        )
    measure = " or ".join(metric.phrase for metric in scores.metrics)
    title = f"{layout.title}: ranks by {measure} over {pluralised(count, 'dataset')}"
    title = "; ".join(filter(None, [title, scores.degradation]))
    listed = [pair for pair in pairs if count > 1 and (pair.differs or len(pairs) <= MOST_PAIRS)]
    if count > 1 and len(listed) < len(pairs):
        remarks.append(f"{len(listed):,} of the {len(pairs):,} pairs differ. --format csv has all.")
    remarks += scores.remarks + notes(used)
    has_mean = len(scores.metrics) == 1 and scores.metrics[0].unit is not Unit.TARGET
    columns = ["mean rank", f"mean {measure}"] if has_mean else ["mean rank"]
    rows = [(stub, figures[: len(columns)]) for stub, figures in rows]
    made = [Table(title, ["method"], columns, rows, remarks)]
    return made + ([_pair_table(layout, scores, listed, len(pairs))] if listed else [])


def _pair_table(layout: Layout, scores: Scores, pairs: list[Pair], tested: int) -> Table:
    rows = []
    for pair in pairs:
        texts = str(pair.wins), str(pair.ties), str(pair.losses), p_value(pair.p)
        figures = [*map(Figure, texts), Figure(p_value(pair.adjusted), pair.differs)]
        rows.append(([scores.methods[pair.first], scores.methods[pair.second]], figures))
    remark = (
        f"Wilcoxon's signed-rank test, two-sided. Holm: p adjusted for "
        f"{pluralised(tested, 'comparison')}. "
        f"A pair differs if that and Friedman's p are below {LEVEL}."
    )
    columns = ["wins", "ties", "losses", "p", "Holm"]
    remarks = list(filter(None, [remark, too_few(len(scores.figures), tested)]))
    title = "; ".join(filter(None, [f"{layout.title}: pairs of methods", scores.degradation]))
    return Table(title, ["method", "rival"], columns, rows, remarks)


def records(layout: Layout) -> Records:
    """Return a row of unrounded values for each pair of methods, for CSV or JSON."""
    scores, ranking = ranked(layout)
    pairs = _pairs(layout, scores, ranking)
    statistic, p = ranking.friedman
    whole = {"datasets": len(scores.figures), "friedman": statistic, "friedman_p": p}
    whole_notes = " ".join(
        [too_few(len(scores.figures), len(pairs)), *scores.remarks, scores.degradation]
    ).strip()
    return [
        {
            "method": scores.methods[pair.first],
            "rival": scores.methods[pair.second],
            "mean_rank": float(ranking.means[pair.first]),
            "rival_mean_rank": float(ranking.means[pair.second]),
            "wins": pair.wins,
            "ties": pair.ties,
            "losses": pair.losses,
            "p": pair.p,
            "p_holm": pair.adjusted,
            "differs": pair.differs,
            **whole,
            "notes": whole_notes,
        }
        for pair in pairs
    ]
