"""Statements and ledgers, as banks, exchanges and block explorers export them."""

import pytest

from stalewise.pipeline.readings import InputError

DAY = 1767571200  # 2026-01-05


def last(result):
    return {feed: value for _, feed, value in result.rows}


@pytest.mark.parametrize("name", ["asset", "Currency", "Balance unit", "Wallet name", "Pocket"])
@pytest.mark.parametrize("direction", [1, -1])
def test_balances_of_two_holdings_stay_apart(read, name, direction):
    rows = [
        "2026-01-05,deposit,EUR,500,0,500",
        "2026-01-06,trade,EUR,-200,1,299",
        "2026-01-06,trade,SOL,2,0,2",
        "2026-01-07,trade,SOL,-0.5,0,1.5",
        "2026-01-08,trade,EUR,60,0.5,358.5",
    ]
    result = read("\n".join([f"time,type,{name},change,fee,balance", *rows[::direction]]))
    assert last(result) == {"EUR": 358.5, "SOL": 1.5}


def test_accounts_listed_one_after_another_stay_apart(read):
    result = read(
        "Product,Date,Amount,Balance\n"
        "Current,2026-01-05,10,10\nCurrent,2026-01-06,5,15\nCurrent,2026-01-07,1,16\n"
        "Savings,2026-01-08,70,970\nSavings,2026-01-09,-20,950\n"
    )
    assert last(result) == {"Current": 16, "Savings": 950}


def test_balances_without_amounts_are_told_apart_by_currency(read):
    result = read("date,currency,balance\n2026-01-05,EUR,1\n2026-01-06,USD,7\n2026-01-07,EUR,2\n")
    assert last(result) == {"EUR": 2, "USD": 7}


@pytest.mark.parametrize("name", ["Account", "Address", "Symbol", "Currency", "Payee", "IBAN"])
def test_a_column_that_describes_payments_does_not_split_the_balance(read, name):
    result = read(
        f"Date,{name},Amount,Balance\n"
        "2026-01-05,AA,100,100\n2026-01-06,BB,-30,70\n2026-01-07,AA,8,78\n2026-01-08,BB,-3,75\n"
    )
    assert (result.feeds, result.values) == (["Balance"] * 4, [100, 70, 78, 75])


def test_the_own_account_is_kept_beside_that_of_the_other_party(read):
    result = read(
        "Date,Account,Address,Debit,Credit,Running Bal.\n2026-01-05,a,x,,10,10\n"
        "2026-01-05,b,x,,50,50\n2026-01-06,a,y,4,,6\n2026-01-07,b,z,1,,49\n2026-01-08,a,x,2,,4\n"
    )
    assert last(result) == {"a": 4, "b": 49}


def test_a_balance_wins_over_a_column_called_value(read):
    result = read("Date,Value,Balance,Account Name\n2026-01-05,-5,95,me\n2026-01-06,-7,88,me\n")
    assert result.values == [95, 88]


def test_an_address_beside_payments_needs_the_flag_that_then_works(read):
    content = "Date,Type,Address,Amount\n2026-01-05,Mined,x1,3\n2026-01-06,Sent to,x2,-1\n"
    with pytest.raises(InputError, match='--feed "Address", or else --feed none'):
        read(content, transfer_in=("Amount",))
    assert last(read(content, transfer_in=("Amount",), feed=("none",))) == {"balance": 2}
    assert last(read(content, transfer_in=("Amount",), feed=("Address",))) == {"x1": 3, "x2": -1}


def test_amounts_alone_are_not_split_by_payee(read):
    content = (
        "Date,Payee,Category,Amount\n2026-01-05,Shop,Food,-1\n2026-01-05,Cafe,Fun,-2\n"
        "2026-01-06,Shop,Food,-3\n2026-01-06,Pool,Sport,-4\n"
    )
    assert set(read(content).feeds) == {"Amount"}


def test_amounts_of_every_kind_at_every_time_are_series(read):
    rows = "".join(f"2026-01-0{day},{kind},1\n" for day in (5, 6) for kind in ("rain", "snow"))
    assert read("date,type,amount\n" + rows).feeds == ["rain", "snow"] * 2


def test_transfers_are_added_up_in_each_currency_unless_they_were_converted(read):
    content = "Date,Amount,Currency\n2026-01-05,10,EUR\n2026-01-06,7,USD\n2026-01-07,-1,EUR\n"
    assert last(read(content, transfer_in=("Amount",))) == {"EUR": 9, "USD": 7}
    converted = content.replace("Amount", "Amount (GBP)")
    assert last(read(converted, transfer_in=("Amount",))) == {"balance": 16}


@pytest.mark.parametrize(
    "header", ["Date,Posted", "Transaction Date,Posting Date", "Valuta,Buchungstag", "Date,Second"]
)
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
def test_a_balance_is_dated_by_the_column_that_it_follows(read, header, order):
    rows = [
        "2026-01-01,2026-01-05,90,90",
        "2026-01-04,2026-01-06,-7,83",
        "2026-01-02,2026-01-07,-20,63",
    ]
    result = read("\n".join([f"{header},Amount,Balance", *(rows[row] for row in order)]))
    assert (result.values, result.times[0]) == ([90, 83, 63], DAY)


def test_summary_rows_do_not_decide_what_a_column_holds(read):
    content = (
        "Holder,Date,Amount,Opening balance,Closing balance\nAda,,,5.00,\n"
        ",2026-01-05,4.00,,\n,2026-01-06,-1.50,,\n,,,,7.50\n"
    )
    result = read(content)
    assert (result.feeds, result.values) == (["Amount"] * 2, [4, -1.5])
    assert read(content, transfer_in=("Amount",), opening_balance=5).values == [9, 7.5]


def test_a_dated_closing_balance_is_no_transfer(read):
    result = read(
        "Date,Text,Amount\n2026-01-05,Pay,40\n2026-01-06,TOTAL,-15\n"
        "2026-01-31,Closing balance,25\n",
        transfer_in=("Amount",),
    )
    assert (result.values, result.dropped) == ([40, 25], {"missing": 1})


def ledger(name, *marks, amounts=(100, 30, 5)):
    rows = [f"2026-01-0{n + 1},{marks[n]},x{n},{amount}" for n, amount in enumerate(amounts)]
    return "\n".join([f"Date,{name},Text,Amount", *rows])


@pytest.mark.parametrize(
    "marks",
    [
        ("CR", "DR", "DR"),
        ("Cr.", "Dr.", "Dr."),
        ("C", "D", "D"),
        ("Bij", "Af", "Af"),
        ("H", "S", "S"),
        ("CRDT", "DBIT", "DBIT"),
        ("+", "-", "-"),
        ("Deposit", "Withdrawal", "Fee"),
        ("", "DR", "DR"),
        ("", "CR", "CR"),
    ],
    ids="/".join,
)
def test_marks_in_their_own_column_give_amounts_their_signs(read, marks):
    assert read(ledger("Type", *marks), transfer_in=("Amount",)).values == [100, 70, 65]
    assert read(ledger("Type", *marks)).values == [100, -30, -5]


def test_a_credit_among_amounts_paid_is_added(read):
    assert read(ledger("", "", "CR", ""), transfer_out=("Amount",)).values == [-100, -70, -75]


def test_amounts_with_signs_keep_them_whatever_their_marks(read):
    content = ledger("Type", "credit", "debit", "debit", amounts=(100, -30, -5))
    assert read(content, transfer_in=("Amount",)).values == [100, 70, 65]


def test_a_kind_of_payment_with_no_plain_direction_needs_its_word(read):
    content = ledger("Type", "deposit", "withdrawal", "interest")
    with pytest.raises(InputError, match=r'line 4: .*"interest" .* --on-word'):
        read(content, transfer_in=("Amount",))
    assert read(content, transfer_in=("Amount",), on=("interest",)).values == [100, 70, 75]


def test_a_mark_after_the_balance_shows_an_overdraft(read):
    result = read("Date,Amount,,Balance,\n2026-01-05,10,CR,10,CR\n2026-01-06,25,DR,15,DR\n")
    assert result.values == [10, -15]


@pytest.mark.parametrize("good", ["", "0", "Success", "OK"])
def test_a_failed_transfer_pays_only_its_fee(read, good):
    result = read(
        f"time,in,out,gas fee,status\n1,9,0,0,{good}\n2,0,3,0.25,Reverted\n3,0,1,0.5,{good}\n",
        transfer_in=("in",),
        transfer_out=("out", "gas fee"),
        transfer_failed="status",
    )
    assert result.values == [9, 8.75, 7.25]


def test_the_sender_pays_the_fee(read):
    me, you = "0x" + "aB" * 20, "0x" + "12" * 20
    result = read(
        "time,From,To,Value_IN,Value_OUT,TxnFee\n"
        f"1,{you},{me},9,0,0.5\n2,{me.lower()},{you},0,3,0.25\n3,{you},{me},0,0,0.5\n",
        transfer_in=("Value_IN",),
        transfer_out=("Value_OUT", "TxnFee"),
    )
    assert result.values == [9, 5.75, 5.75]


def test_prices_in_two_currencies_need_a_flag_and_either_works(read):
    content = (
        "Time,Coin,Size,Price,Price currency\n"
        "2026-01-05,SOL,2,100,USD\n2026-01-06,SOL,3,90,EUR\n2026-01-07,DOT,4,5,EUR\n"
    )
    with pytest.raises(InputError, match=r'--feed "Coin" --feed "Price currency".* --value "Size"'):
        read(content)
    assert last(read(content, value=("Size",))) == {"SOL": 3, "DOT": 4}
    assert last(read(content, feed=("Coin", "Price currency")))["SOL/USD/Price"] == 100


def test_a_mark_after_the_balance_may_be_that_of_the_amount(read):
    result = read("Date,Net,Balance,Impact\n2026-01-05,10,10,Credit\n2026-01-06,-4,6,Debit\n")
    assert result.values == [10, 6]


def test_one_credit_among_very_many_charges_is_seen(read):
    rows = "".join(f"{time},2,{'CR' * (time == 1001)}\n" for time in range(2000))
    assert read("time,amount,\n" + rows, transfer_in=("amount",)).values[-1] == 3996


def test_the_balance_before_a_payment_is_left_out(read):
    result = read("time,amount,balance_before,balance_after\n1,5,0,5\n2,-2,5,3\n")
    assert result.rows == [(1, "balance_after", 5), (2, "balance_after", 3)]


def test_a_status_that_says_failed_needs_no_flag(read):
    content = "time,Amount,State\n1,10,COMPLETED\n2,-3,DECLINED\n3,-1,PENDING\n"
    assert read(content, transfer_in=("Amount",)).values == [10, 10, 9]


def test_amounts_without_signs_leave_the_wallet_that_sends_them(read):
    me, you, other = ("0x" + digit * 40 for digit in "abc")
    content = f"time,from,to,units,token\n1,{you},{me},9,X\n2,{me},{you},2,X\n"
    with pytest.raises(InputError, match="either could be the wallet's"):
        read(content, transfer_in=("units",))
    content += f"3,{other},{me},5,Y\n4,{me},{me},1,Y\n"
    assert last(read(content, transfer_in=("units",))) == {"X": 7, "Y": 5}
