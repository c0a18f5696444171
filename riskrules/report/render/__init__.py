"""Tables are drawn here: as a workbook, a page or plain text."""
