"""Writes the example files: a model's predictions for rows that it was not trained on."""

from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import trustmo as tm
from trustmo.cli.demo import demo_model

FOLDER = Path(__file__).parent / "examples"


def adult():
    model = demo_model().fit(*tm.datasets.load_adult(return_X_y=True, split="train"))
    X, y = tm.datasets.load_adult(return_X_y=True, split="test")
    table = X.assign(income=y, score=model.predict_proba(X)[:, 1].round(4)).head(3_000)
    kept = ["age", "sex", "race", "education", "occupation", "marital_status", "hours_per_week"]
    table[[*kept, "income", "score"]].to_csv(FOLDER / "adult-scores.csv", index=False)


def german():
    X, y = tm.datasets.load_german(return_X_y=True)
    model = demo_model()
    model.steps[-1] = ("logistic", LogisticRegression())
    good = cross_val_predict(model, X, y, cv=10, method="predict_proba")[:, 1].round(4)
    table = X[["age", "sex", "job", "housing", "credit_history", "duration_months"]]
    decision = ["good" if chance >= 0.5 else "bad" for chance in good]
    table = table.assign(credit_risk=y, decision=decision, score=good)
    table.to_csv(FOLDER / "german-decisions.csv", index=False, sep=";", decimal=",")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    adult()
    german()
