def add(rows):
    return rows.assign(square=rows["amount"] ** 2)
