"""Workbooks in each format. `sheets` maps each sheet's name to its rows."""

import io
from datetime import date

import openpyxl
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P


def _saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def xlsx(sheets, hidden_rows=(), merged=(), hidden_sheets=()):
    """`merged` has the top row, bottom row and column of each range. All count from 0."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden_sheets else "visible"
        for row in rows:
            sheet.append(row)
        for number in hidden_rows:
            sheet.row_dimensions[number + 1].hidden = True
        for top, bottom, column in merged:
            sheet.merge_cells(start_row=top + 1, end_row=bottom + 1, start_column=column + 1, end_column=column + 1)
    return _saved(book)


def xls(sheets, merged=()):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="M/D/YY")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for top, bottom, column in merged:
            sheet.merge(top, bottom, column, column)
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                sheet.write(number, column, cell, *[day] * isinstance(cell, date))
    return _saved(book)


def ods(sheets, hidden_rows=(), merged=()):
    book = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := Table(name=name))
        for number, cells in enumerate(rows):
            sheet.addElement(row := TableRow(visibility="filter" if number in hidden_rows else "visible"))
            for column, value in enumerate(cells or [None]):
                row.addElement(cell := _ods_cell(value))
                for top, bottom, at in merged:
                    if (top, at) == (number, column):
                        cell.setAttribute("numberrowsspanned", bottom - top + 1)
    return _saved(book)


def _ods_cell(value):
    if isinstance(value, date):
        return TableCell(valuetype="date", datevalue=value.isoformat())
    if not isinstance(value, str):
        return TableCell() if value is None else TableCell(valuetype="float", value=value)
    cell = TableCell(valuetype="string")
    cell.addElement(P(text=value))
    return cell
