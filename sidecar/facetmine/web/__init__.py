"""The explorer, the widget, the HTML report, and the endpoints under `/_facetmine/`.

`routes` needs the server and `report` does not, so this module imports neither.
"""
