"""Sheets of corrections, as they come back from a spreadsheet."""


def test_a_blank_category_beside_the_computed_one_changes_nothing(own_demo):
    sheet = own_demo.sql("SELECT scene_id, hazard_category(description) AS hazard_category FROM hazards ORDER BY ALL")
    first, second, *others = (
        row | {"category": None} for row in sheet.unique("scene_id", maintain_order=True).to_dicts()
    )
    own_demo.correct([first | {"category": "other"}, second, *others])
    own_demo.correct([first, second | {"category": "debris"}, *others])
    assert own_demo.sql("SELECT scene_id, category FROM hazard_corrections ORDER BY ALL").rows() == [
        (first["scene_id"], "other"),
        (second["scene_id"], "debris"),
    ]
