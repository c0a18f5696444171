"""riskrules"""
