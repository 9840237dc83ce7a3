"""Names that a page, a figure or a spreadsheet might take for something other than text."""

INPUTS = [
    "<script>document.title='ran'</script>",
    "=1+1",
    "$x$ and $\\frac$",
    "年龄（岁）",  # noqa: RUF001
    '"><img src=x onerror=alert(1)>',
    "../" + "a_very_long_name_" * 8,
]
TARGET = "<i>kind</i>"
CLASSES = ["<marquee>", "$y^$", "_健康"]
