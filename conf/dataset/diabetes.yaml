# 442 patients and their disease a year later (Efron et al.).
bundled: diabetes
target: progression
