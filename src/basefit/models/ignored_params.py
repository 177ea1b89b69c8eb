"""The parameters that each library accepts and then passes over, as its documentation gives them."""

from dataclasses import dataclass
from typing import Any

from basefit.errors import listing


@dataclass(frozen=True)
class Needs:
    """Parameters that count only while `setting` has one of `values`, or else any value at all."""

    names: str  # parted by spaces
    setting: str | None = None  # None: they never count here
    values: tuple[Any, ...] = ()

    def unmet(self, settings: dict[str, Any]) -> str | None:
        if self.setting is None:
            return "it serves a part of the library that basefit does not use"
        if not self.values:
            return None if settings.get(self.setting) else f"it counts only with {self.setting}"
        met = settings.get(self.setting) in self.values
        return None if met else f"it counts only where {self.setting} is {listing(self.values)}"


# Two settings are added to a booster's own: "early stopping", and "the target" with its kind.
LIGHTGBM = (
    Needs(
        "config task data valid input_model output_model saved_feature_importance_type snapshot_freq "
        "two_round header label_column weight_column group_column save_binary precise_float_parser "
        "parser_config_file pre_partition start_iteration_predict num_iteration_predict predict_raw_score "
        "predict_leaf_index predict_contrib predict_disable_shape_check pred_early_stop pred_early_stop_freq "
        "pred_early_stop_margin output_result convert_model convert_model_language metric_freq "
        "is_provide_training_metric refit_decay_rate lambdarank_truncation_level lambdarank_norm label_gain "
        "lambdarank_position_bias_regularization eval_at objective_seed"
    ),
    Needs("metric first_metric_only early_stopping_min_delta early_stopping_round", "early stopping"),
    Needs("drop_seed xgboost_dart_mode", "boosting", ("dart",)),
    Needs("bagging_fraction pos_bagging_fraction neg_bagging_fraction", "sampling", ("bagging",)),
    Needs("fair_c", "objective", ("fair",)),
    Needs("poisson_max_delta_step", "objective", ("poisson",)),
    Needs("sigmoid", "objective", ("binary", "multiclassova", "multiclass_ova", "ova", "ovr")),
    Needs("reg_sqrt", "the target", ("regression",)),
    Needs("multi_error_top_k auc_mu_weights", "metric"),
    Needs("monotone_penalty monotone_constraints_method", "monotone_constraints"),
    Needs("extra_seed", "extra_trees"),
    Needs("num_grad_quant_bins quant_train_renew_leaf stochastic_rounding", "use_quantized_grad"),
    Needs("gpu_platform_id gpu_device_id gpu_use_dp num_gpu", "device_type", ("gpu", "cuda")),
    Needs("top_k local_listen_port time_out machine_list_filename machines", "num_machines"),
)
XGBOOST = (
    Needs("eval_metric early_stopping_rounds", "early stopping"),
    Needs("max_bin", "tree_method", ("hist", "approx", "auto", None)),
    Needs("multi_strategy", "the target", ("multiclass",)),
)
CATBOOST = (
    Needs("custom_loss custom_metric train_dir save_snapshot snapshot_file snapshot_interval name"),
    Needs("tokenizers dictionaries feature_calcers text_processing"),
    Needs("eval_metric best_model_min_trees", "early stopping"),
    Needs("subsample", "bootstrap_type", ("Bernoulli", "MVS", "Poisson", None)),
    Needs("bagging_temperature", "bootstrap_type", ("Bayesian", None)),
    Needs("mvs_reg", "bootstrap_type", ("MVS", None)),
    Needs("devices gpu_ram_part pinned_memory_size gpu_cat_features_storage", "task_type", ("GPU",)),
)
KERNELS = (
    Needs("degree", "kernel", ("poly",)),
    Needs("coef0", "kernel", ("poly", "sigmoid")),
    Needs("gamma", "kernel", ("rbf", "poly", "sigmoid")),
)
ONE_FIT = Needs("warm_start")
# By the library of a booster, or by the start of a scikit-learn class's name.
RULES: dict[str, tuple[Needs, ...]] = {
    "lightgbm": LIGHTGBM,
    "xgboost": XGBOOST,
    "catboost": CATBOOST,
    "SV": KERNELS,
    "NuSV": KERNELS,
    "LogisticRegression": (
        ONE_FIT,
        Needs("intercept_scaling", "solver", ("liblinear",)),
        Needs("C", "penalty", ("l1", "l2", "elasticnet", "deprecated")),
        Needs("l1_ratio", "penalty", ("elasticnet", "deprecated")),
    ),
    "RandomForest": (ONE_FIT,),
    "ExtraTrees": (ONE_FIT,),
    "Neighbours": (Needs("p", "metric", ("minkowski",)),),
    "KNeighbors": (Needs("p", "metric", ("minkowski",)),),
    "SGD": (Needs("l1_ratio", "penalty", ("elasticnet",)), Needs("validation_fraction", "early_stopping")),
    "MLP": (
        Needs("momentum nesterovs_momentum learning_rate power_t", "solver", ("sgd",)),
        Needs("beta_1 beta_2 epsilon", "solver", ("adam",)),
        Needs("learning_rate_init batch_size early_stopping", "solver", ("sgd", "adam")),
        Needs("validation_fraction", "early_stopping"),
    ),
    "GradientBoosting": (
        Needs("alpha", "loss", ("huber", "quantile")),
        Needs("validation_fraction tol", "n_iter_no_change"),
    ),
    "HistGradientBoosting": (
        Needs("quantile", "loss", ("quantile",)),
        Needs("validation_fraction n_iter_no_change tol scoring", "early_stopping"),
    ),
}


def why_ignored(owner: str, name: str, settings: dict[str, Any]) -> str | None:
    rules = [rule for start, own in RULES.items() if owner.startswith(start) for rule in own]
    return next(filter(None, (rule.unmet(settings) for rule in rules if name in rule.names.split())), None)
