from fastwv.arrays import Counts, Floats

def cosines(query: Floats, rows: Floats, result: Floats) -> None: ...
def keep_best(scores: Floats, first_row: int, best_scores: Floats, best_rows: Counts) -> None: ...
def keep_best_answers(
    scores: Floats,
    terms: Counts,
    barred: Counts,
    labels: Counts,
    best_scores: Floats,
    best_labels: Counts,
) -> None: ...
