from textfocus.models.classifier import ClassifierSubject

TokenSubject = ClassifierSubject
