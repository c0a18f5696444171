"""Using the studio's page through Playwright."""


def settled(page):
    page.wait_for_selector("html:not([aria-busy=true])", state="attached")
    return page


def click(page, selector):
    page.click(selector)
    settled(page)


def enter(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")
    settled(page)


def choose(page, selector, value):
    page.select_option(selector, value)
    settled(page)


def select_node(page, address):
    click(page, f"[id='node-{address}']")


def figures(page):
    return page.locator("#figures dd b").all_inner_texts()


def changes(page):
    return page.locator("#figures dd span").all_inner_texts()


def problems(page):
    return page.locator(".problem:visible").all_inner_texts()


def column_of(page, table, number):
    return page.locator(f"{table} tbody td:nth-child({number})").all_inner_texts()
