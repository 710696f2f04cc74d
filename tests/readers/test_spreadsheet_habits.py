import numpy as np
import pytest

from spanfuse.readers import read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_unicode_text_reads_alike(write, encoding):
    write("Brücke.txt", "time\tDehnung (µm)\r\n0\t1.5\r\n0.5\t2.5\r\n1\t-1\r\n".encode(encoding))
    dataset = read(write("m.txt", "label\tfile\r\nRiß\tBrücke.txt\r\n".encode(encoding)))
    source = dataset.sources["Dehnung"]
    assert (dataset.classes, source.unit, source.rates_hz[0]) == (["Riß"], "µm", 2)
    np.testing.assert_array_equal(source.readings[0], [1.5, 2.5, -1])


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ("label,a_value\nsound,1\nvoid,2\nTotal,3\n", 2),
        ("id,label,a_value\np,sound,1\nq,void,2\nSum:,,3\n", 2),
        ("id,label,a_value\np,sound,1\ntotal,void,2\n", 2),
        ("label,a_value\ntotal,1\nvoid,2\n", 2),
    ],
)
def test_only_a_closing_row_of_totals_is_no_record(write, text, records):
    assert len(read(write("m.csv", text))) == records
