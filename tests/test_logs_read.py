"""Reading logs: files as people save them give the clean result, and bad ones a message with the place."""

import bz2
import gzip
import io
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm
from causalmask.logs import alarms, table

CLEAN = "type,device,start,end\nPOWER,Zürich,1200.5,1300\nDébit,hub,31000,1031000.25\n"
NUMBERS = pd.DataFrame(
    {
        "type": ["POWER", "Débit"],
        "device": ["Zürich", "hub"],
        "start": [1200.5, 31000],
        "end": [1300, 1031000.25],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        (tmp_path / "log.csv").write_bytes(text.encode(saved_as))
        return cm.read_log(tmp_path / "log.csv", **options)

    return read


def starts(*times):
    return "type,start\n" + "".join(f'A,"{time}"\n' for time in times)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.rstrip(),
        f"```csv\n{CLEAN}```\n",
        'Alarms; by "type", January\nStart,1 Jan\n\n' + CLEAN,
        CLEAN + "type,device,start,end\n",
        CLEAN.replace("type,device,start,end", "alarm_id,device_id,start_timestamp,end_timestamp"),
        CLEAN.replace("type,device,start,end", "ALARM NAME,Host,Raised At (s),Clear-Time [s]"),
        CLEAN.replace("é", "e\u0301"),
        "type;device;start;end\nPOWER;Zürich;1.200,5;1.300\nDébit;hub;31.000;1.031.000,25\n",
        "type;device;start;end\nPOWER;Zürich;1\xa0200,5;1 300\nDébit;hub;31 000;1 031 000,25\n",
        'type,device,start,end\nPOWER,Zürich,"1,200.5","1,300"\nDébit,hub,3.1E+04,"1,031,000.25"\n',
        'alarm_id,end,note,start,node,alarm_name\n1,1300,"a\nb",1200.5,Zürich,POWER\n2,1031000.25,,31000,hub,Débit',
    ],
)
def test_saved_forms_give_the_clean_log(read, text):
    pd.testing.assert_frame_equal(read(text), NUMBERS)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_must_be_named(read, encoding):
    pd.testing.assert_frame_equal(read(CLEAN, encoding, encoding=encoding), NUMBERS)
    with pytest.raises(ValueError, match=rf"line \d: not utf-8 text.*'{encoding}'"):
        read(CLEAN, encoding)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=30))
def test_any_name_in_utf8_is_read_as_written(tmp_path_factory, name):
    path, name = tmp_path_factory.mktemp("log") / "log.csv", pd.Series(["x" + name]).str.normalize("NFC")
    pd.DataFrame({"type": name, "start": 1}).to_csv(path, index=False, encoding="utf-8")
    assert cm.read_log(path)["type"].tolist() == name.tolist()


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y, %H:%M:%S,000",
        "%d-%b-%y %H:%M",
        "%A, %B %d, %Y %I:%M %p",
        "%Y%m%d%H%M%S",
        "%Y%m%d%H%M",
        "%H:%M %d/%m/%Y",
        "%d.%m.%Y %H.%M",
        "%d-%b-%y %I.%M.%S.000000 %p",
        "%b %d, %Y @ %H:%M:%S.000",
        "%d/%b/%Y:%H:%M:%S",
        "%Y-%m-%d %H:%M:%S:000",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_date_spellings(read, pattern):
    times = pd.to_datetime(["2024-01-02 00:05", "2024-02-13 13:30"])
    assert read(starts(*times.strftime(pattern)))["start"].tolist() == times.tolist()


def test_time_zones_are_brought_to_one_clock(read):
    times = [
        "2024-03-31T01:00:00+01:00",
        "2024-03-31 02:00 GMT+2",
        "2024-03-31T00:00Z",
        "Sun Mar 31 01:00:00 CET 2024",
        "2024-03-30 17:00 PDT",
        "2024-03-31 01:00:00 +0100 CET",
        "2024-03-31T01:00:00+01:00[Europe/Paris]",
        "30/03/2024 19:00 -0500",
    ]
    assert set(read(starts(*times))["start"]) == {pd.Timestamp("2024-03-31", tz="UTC")}


def test_day_and_time_in_columns_of_their_own(read):
    log = read("Date;Time;Alarm\n31.01.2024;23:59;A\n01.02.2024;00:01;B\n")
    assert log["start"].tolist() == [pd.Timestamp("2024-01-31 23:59"), pd.Timestamp("2024-02-01 00:01")]


@pytest.mark.parametrize("times", ["23:50,00:10", "2350,0010", "23.50.00,00.10.00"])
def test_an_end_with_no_day_is_the_next_such_time(read, times):
    log = read(f"Alarm,Date,Start,End\nA,2024-01-31,{times}\n")
    assert log.iloc[0, 2:].tolist() == [pd.Timestamp("2024-01-31 23:50"), pd.Timestamp("2024-02-01 00:10")]


@pytest.mark.parametrize(
    ("header", "still_open"),
    [
        ("alertname,instance,startsAt,endsAt", "0001-01-01T00:00:00Z"),
        ("Problem,Host,Time,Recovery time", ""),
        ("Name,Alarm Source,Occurred On (NT),Cleared On (NT)", "Active"),
        ("event_type,hostname,created_at,closed_at", "9999-12-31 23:59:59"),
    ],
)
def test_exports_of_monitoring_systems(read, header, still_open):
    log = read(f"{header}\nA,x,2024-01-01,{still_open}\nB,y,2024-01-02,2024-01-03\n")
    assert log.iloc[0].tolist() == ["A", "x", pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-03")]


@pytest.fixture(params=["file", "DataFrame"])
def either(request, read):
    """Reads text as a file, and as the DataFrame that pandas makes of it."""
    if request.param == "file":
        return read
    return lambda text, **options: cm.read_log(pd.read_csv(io.StringIO(text)), **options)


@pytest.mark.parametrize(
    ("field", "one", "other", "rest"),
    [
        ("type", "Type", "EventId", "node,time"),
        ("type", "Alarm Type", "Alarm Name", "node,time"),
        ("type", "Name", "Fault code", "node,time"),
        ("device", "Source", "Hostname", "alarm,time"),
        ("device", "Site", "NE ID", "alarm,time"),
        ("start", "Created At", "Timestamp", "alarm,node"),
        ("start", "Time (local)", "Time (UTC)", "alarm,node"),
        ("end", "Closed", "Cleared at", "alarm,time"),
    ],
)
def test_rival_columns_are_named_and_the_keyword_settles_them(either, field, one, other, rest):
    text = f"{one},{other},{rest}\n" + "".join(f"{k % 2 + 5},{k % 3 + 7},1,2\n" for k in range(12))
    with pytest.raises(ValueError, match="more than one") as refusal:
        either(text)
    assert f"{[one, other]}. Name yours with columns={{'{field}': ...}}" in str(refusal.value)
    assert set(either(text, columns={"device": None, field: other})[field]) == {7, 8, 9}


@pytest.mark.parametrize(
    "text",
    [
        "alarm_id,alarm_name,node,time,end\n1,A,x,3,6\n2,B,y,4,7\n3,A,x,5,8\n",
        "Alarm code,Alarm,Node ID,Node name,time,end\n7,A,1,x,3,6\n9,B,2,y,4,7\n7,A,1,x,5,8\n",
        "alarm,node,host,site,time,start,end\nA,x,x,,3,3,6\nB,y,y,,4,4,7\nA,x,x,,5,5,8\n",
        "alarm,node,time,Cleared,Clear time\nA,x,3,1,6\nB,y,4,0,7\nA,x,5,1,8\n",
        "alarm,node,time,Cleared,Cleared date\nA,x,3,yes,6\nB,y,4,no,7\nA,x,5,yes,8\n",
    ],
)
def test_a_column_that_adds_nothing_is_no_rival(either, text):
    assert either(text).to_numpy().tolist() == [["A", "x", 3, 6], ["B", "y", 4, 7], ["A", "x", 5, 8]]


def test_a_log_that_was_read_may_gain_any_columns():
    wider = NUMBERS.assign(site=["n", "s"], name=["a", "b"], day=[0, 1], time=[7, 8])
    pd.testing.assert_frame_equal(cm.read_log(wider), NUMBERS)


@pytest.mark.parametrize(
    ("header", "first", "second", "options"),
    [
        ("Start Date,Time", "2024-03-01,23:59:00", "2024-03-02,09:30:00", {}),
        (
            "Raised date,Event time",
            "01/03/2024 00:00,11:59 PM",
            "02/03/2024 00:00,9:30 AM",
            {"dayfirst": True},
        ),
        ("Date,Time", "20240301,235900", "20240302,93000", {}),
        ("Date,Time", "2024-03-01,2359", "2024-03-02,930", {}),
        ("Date,Time", "240301,235900", "240302,93000", {"yearfirst": True}),
        ("Date,Time", "1032024,235900", "2032024,093000", {"dayfirst": True}),
        ("Date,Time", "2024-03-01,1899-12-30 23:59:00", "2024-03-02,1899-12-30 09:30:00", {}),
        ("Day,Time", "Friday,2024-03-01 23:59", "Saturday,2024-03-02 09:30", {}),
        ("Date,Hour", "2024-03-01,23:59", "2024-03-02,09:30", {"columns": {"start": "Hour"}}),
        ("Time", "20240301235900", "20240302093000", {}),
        ("Time", "240301235900", "240302093000", {"yearfirst": True}),
        ("Time", "24/03/01 23:59", "24/03/02 09:30", {"yearfirst": True}),
        ("Time", "24.03.01 23:59", "24.03.02 09:30", {"yearfirst": True}),
        ("Time", "24-Mar-01 23:59", "24-Mar-02 09:30", {"yearfirst": True}),
    ],
)
def test_a_day_and_its_time_are_read_whole_or_refused(either, header, first, second, options):
    text = f"alarm,node,{header}\nA,x,{first}\nB,x,{second}\n"
    expected = [pd.Timestamp("2024-03-01 23:59"), pd.Timestamp("2024-03-02 09:30")]
    assert either(text, **options)["start"].tolist() == expected
    for keyword in options:
        with pytest.raises(ValueError, match=f"{keyword}="):
            either(text)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2040, 1, 1)),
    st.lists(st.integers(0, 200 * 24), min_size=1, max_size=5),
    st.sampled_from(["%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%y%m%d", "%d-%m-%Y", "%m/%d/%Y"]),
)
def test_short_dates_are_never_misread(begin, hours, pattern):
    times = pd.Timestamp(begin).floor("min") + pd.to_timedelta(hours, unit="h")
    frame = pd.DataFrame({"type": "A", "start": times.strftime(f"{pattern} %H:%M")})
    keyword = {"yearfirst": True} if pattern[1] == "y" else {"dayfirst": pattern[1] == "d"}
    assert cm.read_log(frame, **keyword)["start"].tolist() == times.tolist()
    try:
        assert cm.read_log(frame)["start"].tolist() == times.tolist()
    except ValueError as error:
        assert "first=" in str(error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alarm,node,Date,Time\nA,x,2024-03-01,86399\n", "86399.*no time of day.*'start date': None"),
        ("alarm,node,Date,Time\nA,x,2024-03-01,0.75\n", "no time of day"),
        ("alarm,node,Day,Time\nA,x,1,1200\nA,x,2,1100\n", "no time of day"),
        ("alarm,node,Start date,Time\nA,x,2024-03-01 10:00,2024-03-01 11:00\n", "may be the start"),
        ("alarm,node,time,Cleared\nA,x,5,1\nB,x,6,0\n", "yes or no.*'end': None"),
        ("alarm,node,time,Resolved\nA,x,2024-03-01,True\nB,x,2024-03-02,False\n", "yes or no"),
        ("alarm,node,time,Closed\nA,x,5,no\nB,x,6,no\n", "yes or no"),
        ("alarm,node,time,Recovery\n" + "A,x,500,30\n" * 20, "before its start, like most"),
        ("type,start,end\nA,1,2\nB,3,4\nTotal,4,6\n", "'Total' marks a row of totals"),
        ("node,type,start\nx,1,2\nGrand Total:,2,5\ny,1,3\n", "row of totals"),
        ("no,node,type,start\n1,1,1,2\n2,1,1,3\nSum,2,2,5\n", "row of totals"),
        ("type,start\nA,1\nSubtotal,1\nB,3\nSubtotal,3\n", "row of totals"),
    ],
)
def test_what_is_not_a_time_or_an_alarm_is_refused(either, text, message):
    with pytest.raises(ValueError, match=message):
        either(text)


def test_an_alarm_may_have_total_in_its_name(read):
    assert len(read("type,start\nTotal loss of signal,1\nerrors_total,2\nSUM,3\nSUM,4\n")) == 4


@pytest.mark.parametrize(
    "no_end",
    [
        *[
            0,
            "0",
            -1,
            "",
            "0000-00-00 00:00:00",
            "1970-01-01T00:00:00Z",
            "01.01.1970 01:00",
            "1/1/0001 12:00:00 AM",
        ],
        *[
            "1969-12-31 19:00",
            "1900-01-01",
            "31/12/9999",
            pd.Timestamp(0),
            pd.Timestamp.min,
            pd.Timestamp.max,
        ],
        *[datetime.min, datetime.max],
    ],
)
@pytest.mark.parametrize("last", [pd.Timestamp("2024-03-20"), pd.Timestamp("2024-03-20", tz="Asia/Tokyo")])
def test_ways_to_say_no_end_yet(no_end, last):
    times = [last - pd.Timedelta(days=2), last - pd.Timedelta(days=1)]
    frame = pd.DataFrame({"type": ["A", "B"], "start": times, "end": [no_end, last]})
    assert cm.read_log(frame)["end"].tolist() == [last, last]
    assert cm.read_log(frame.assign(end=no_end))["end"].tolist() == [times[1]] * 2


def test_an_end_of_zero_is_open_only_after_a_later_start(either):
    log = either("type,start,end\nA,-3,0\nA,0,0\nB,4,0\nB,5,-1\nB,5,253402300799\nC,6,9\n")
    assert log["end"].tolist() == [0, 0, 9, 9, 9, 9]
    log = either("alarm,date,start,end\nA,20240301,93000,0\nB,20240301,235950,10\n")
    assert set(log["end"]) == {pd.Timestamp("2024-03-02 00:00:10")}


def test_an_id_is_the_same_as_a_number_and_as_text(read):
    with pytest.warns(UserWarning, match="one name each"):
        assert set(read("type,start\n1,1\n1,2\n1.0,3\n'1,4\nA,5\n")["type"]) == {"1", "A"}
    frame = pd.DataFrame({"type": [1, "1", 2.0], "device": [1.0, "1", "hub"], "start": [1, 2, 3]})
    assert cm.read_log(frame)[["type", "device"]].to_numpy().tolist() == [[1, "1"], [1, "1"], [2, "hub"]]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2)])
def test_packed_files(tmp_path, monkeypatch, suffix, module):
    (path := tmp_path / f"log.csv.{suffix}").write_bytes(
        packed := module.compress((CLEAN + "\n" * 999).encode())
    )
    pd.testing.assert_frame_equal(cm.read_log(path), NUMBERS)
    monkeypatch.setattr(table, "MAX_BYTES", 500)
    with pytest.raises(ValueError, match="the limit is 500"):
        cm.read_log(path)
    path.write_bytes(packed[:30])
    with pytest.raises(OSError, match=f"{path.name} cannot be read"):
        cm.read_log(path)


@pytest.mark.parametrize(("name", "kind"), [("log.XLSX", "workbook"), ("log.zip", "compressed")])
def test_a_file_that_is_not_text_is_called_what_it_is(tmp_path, name, kind):
    NUMBERS.to_csv(tmp_path / name, compression="zip")
    with pytest.raises(ValueError, match=f"{kind}.*pandas"):
        cm.read_log(tmp_path / name)


@pytest.mark.parametrize("time", ["31-Jan-24 23:59", "31.01.24 23.59", "1/31/24 11:59 PM"])
def test_a_single_short_date_in_a_form_that_shows_its_order(read, time):
    assert read(starts(time))["start"][0] == pd.Timestamp("2024-01-31 23:59")


def test_options_settle_what_is_ambiguous(read):
    assert read(starts("01/02/2024"), dayfirst=True)["start"][0].month == 2
    assert read(starts("01/02/2024"), dayfirst=False)["start"][0].month == 1
    assert read(starts("1,234"), decimal=",")["start"][0] == 1.234
    assert read(starts("1,234"), decimal=".")["start"][0] == 1234
    assert read(starts("1.234"))["start"][0] == 1.234
    assert read("type,start,end\nA,01/02/2024,13/02/2024\n")["start"][0].month == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (starts("01/01/2024", "01/02/2024"), r"line 3: start '01/02/2024' is ambiguous.*dayfirst"),
        (starts("24-01-15 10:00"), "line 2.*may start with its year"),
        (starts("13/01/2024", "14/01/2024", "01/15/2024"), "line 4.*not a date with the day first"),
        (starts("2024-02-28", "2024-02-30"), "line 3.*not a date"),
        (starts("10:00 01/02/2024"), "line 2.*ambiguous.*dayfirst"),
        (starts("1.70531E+12"), "line 2.*lost its last digits"),
        ('type,start\n"A,1\nB,2\n"C",3\n', "line 2.*quote is never closed"),
        (starts("23:59:00"), "line 2.*a day, a month and a year"),
        (starts("Jan 5 10:00:00"), "line 2.*a day, a month and a year"),
        (starts("2024-01-01 10:00+01:00", "2024-01-01 10:00"), "line 3.*no time zone"),
        (starts("12", "1,234"), "line 3.*ambiguous.*decimal="),
        ("type;start\nA;1.234\n", "line 2.*ambiguous.*decimal="),
        (starts("1", "2", "soon"), "line 4: start 'soon' is not a number"),
        (starts("1", "1e999"), "line 3.*not finite"),
        ("type,start\n\nA,1\nB,\n", "line 4: start '' is missing"),
        ("type,start\nA,1\n#N/A,2\n", "line 3: type '#N/A' is missing"),
        ("type,date,time\nA,41201,10:00\n", "line 2.*a day, a month and a year"),
        ('type,start,note\nA,1,"two\nlines"\nB,soon,\nC,3,\n', "line 4: start 'soon'"),
        ("type,start\nA,1\n,2\n", "line 3: type '' is missing"),
        ("type,start\nA,1,5\n", "line 2: 3 cells under a header of 2"),
        ('start,type\n1,"A\n2,B\n3,C\n', "line 2.*quote is never closed"),
        ("Title\ntype,when\nA,1\n", r"no start column.*'when'.*columns="),
        ("type,start,Start\nA,1,2\n", "more than one start column"),
        ("type,start\n\n", "no alarms"),
        ("", "log.csv is empty"),
    ],
)
def test_refusals_name_the_cause_and_the_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_ids_are_integers_and_names_stay_text(read):
    log = read("type,device,start\n7,007,1\n12,NA,2\n")
    assert log["type"].tolist() == [7, 12]
    assert log["device"].tolist() == ["007", "NA"]


def test_spellings_of_one_name_are_merged_aloud(read):
    with pytest.warns(UserWarning, match="LINK DOWN"):
        log = read("type,start\nLink down,1\nLINK DOWN,2\nLink down,3\n")
    assert set(log["type"]) == {"Link down"}


def test_columns_by_mapping(read):
    text = "what,cell,when,type\nA,x,1,minor\n"
    with pytest.warns(UserWarning, match="no device column.*cell"):
        read(text, columns={"type": "what", "start": "when"})
    log = read(text, columns={"type": "what", "start": "when", "device": "cell"})
    assert log.iloc[0].tolist() == ["A", "x", 1, 1]
    with pytest.raises(ValueError, match="no end column"):
        read(text, columns={"start": "when", "end": "until"})
    with pytest.raises(ValueError, match="'what' is not one of the fields"):
        read(text, columns={"what": "type"})


def test_odd_rows_are_all_kept(read):
    log = read("type,start,end\nA,5,3\nA,5,3\nB,1,\nC,9,N/A\nD,2,20\n")
    assert log["end"].tolist() == [3, 3, 20, 20, 20]


def test_a_dataframe_is_left_unchanged_and_keeps_its_index():
    times = pd.to_datetime(["2024-01-01", "2024-01-02"]).tz_localize("Europe/Paris")
    frame = pd.DataFrame({"event": [3.0, 1.0], "timestamp": times, "end": [times[1], None]}, index=[7, 7])
    before = frame.copy()
    log = cm.read_log(frame)
    assert log.index.tolist() == [7, 7]
    assert log["type"].dtype == np.int64
    assert log["end"].tolist() == [times[1]] * 2
    pd.testing.assert_frame_equal(cm.read_log(log), log)
    log.iloc[0, 0] = 99
    pd.testing.assert_frame_equal(frame, before)


def test_the_simulators_log_survives_a_file(tmp_path):
    log = cm.record(cm.Scenario.small(), cm.policies.random(), 50).log
    log.to_csv(tmp_path / "log.csv")
    pd.testing.assert_frame_equal(cm.read_log(tmp_path / "log.csv"), log)


@pytest.mark.parametrize(
    ("module", "limit", "what"),
    [
        (table, "MAX_ROWS", "rows"),
        (table, "MAX_BYTES", "bytes"),
        (alarms, "MAX_TYPES", "types"),
        (alarms, "MAX_DEVICES", "devices"),
    ],
)
def test_limits(read, monkeypatch, module, limit, what):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(ValueError, match=f"{what}; the limit is 1"):
        read(CLEAN)
