# 178 Italian wines of three cultivars (Forina et al.).
bundled: wine
target: cultivar
