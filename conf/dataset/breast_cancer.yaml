# 569 biopsies, malignant or benign (Wolberg, Street and Mangasarian).
bundled: breast_cancer
target: diagnosis
