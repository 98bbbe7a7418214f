//! A conversation, put into text by the model's own Jinja template.

use std::fmt::Write;

use chrono::Local;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, Value, context};

use crate::fields::Fields;
use crate::files::{read_json, read_text, with_line_feeds};
use crate::tokenizer::Vocabulary;
use crate::{Error, Result, Source};

/// The steps after which a template is taken never to end.
const FUEL: u64 = 10_000_000;

/// The messages so far.
pub struct Chat {
    template: String,
    bos_token: String,
    eos_token: String,
    messages: Vec<(&'static str, String)>,
}

impl Chat {
    /// Starts a conversation with the template of `chat_template.jinja` or `tokenizer_config.json`,
    /// or of a GGUF file.
    pub fn new(source: &Source) -> Result<Self> {
        let settings: serde_json::Value =
            match (source.gguf(), source.optional_file("tokenizer_config.json")?) {
                (Some(file), _) => {
                    settings_in(&file.metadata).map_err(|cause| file.unusable(cause))?
                }
                (_, path) => path.map(|path| read_json(&path)).transpose()?.unwrap_or_default(),
            };
        let own_file = source
            .optional_file("chat_template.jinja")?
            .map(|path| read_text(&path))
            .transpose()?;
        let listed = match &settings["chat_template"] {
            serde_json::Value::Array(all) => all
                .iter()
                .find(|one| one["name"] == "default")
                .and_then(|one| one["template"].as_str()),
            one => one.as_str(),
        };
        let template = own_file.or(listed.map(with_line_feeds));
        let token = |key: &str| {
            settings[key].as_str().or(settings[key]["content"].as_str()).unwrap_or_default().into()
        };
        Ok(Self {
            template: template.ok_or_else(|| Error::NoChatTemplate(source.name().into()))?,
            bos_token: token("bos_token"),
            eos_token: token("eos_token"),
            messages: Vec::new(),
        })
    }

    /// Adds a message from the `system`, the `user` or the `assistant`.
    pub fn push(&mut self, role: &'static str, content: &str) {
        self.messages.push((role, content.into()));
    }

    /// The text that the assistant's next message continues. It has all its special tokens.
    pub fn prompt(&self) -> Result<String> {
        self.render().map_err(|cause| Error::ChatTemplate(cause.to_string()))
    }

    /// With the settings that transformers gives Jinja.
    fn render(&self) -> Result<String, minijinja::Error> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_fuel(Some(FUEL));
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| -> Result<(), _> {
            Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        jinja.add_function("strftime_now", strftime_now);
        let messages =
            self.messages.iter().map(|(role, content)| context! { role => *role, content });
        let variables = context! {
            messages => Value::from_iter(messages),
            add_generation_prompt => true,
            bos_token => &self.bos_token,
            eos_token => &self.eos_token,
        };
        jinja.render_str(&self.template, variables)
    }
}

/// What `tokenizer_config.json` would say, from the header of a GGUF file.
fn settings_in(fields: &Fields) -> Result<serde_json::Value, String> {
    let vocabulary = Vocabulary::new(fields)?;
    let text = |role| Ok::<_, String>(vocabulary.special(role)?.map(|(_, text)| text));
    Ok(serde_json::json!({
        "chat_template": fields.get::<String>("tokenizer.chat_template")?,
        "bos_token": text("bos")?,
        "eos_token": text("eos")?,
    }))
}

/// The local time. transformers gives templates this function, and Llama 3's tell the date with it.
fn strftime_now(format: &str) -> Result<String, minijinja::Error> {
    let mut text = String::new();
    write!(text, "{}", Local::now().format(format)).map_err(|_| {
        let message = format!("{format:?} is not a format of `strftime_now`");
        minijinja::Error::new(ErrorKind::InvalidOperation, message)
    })?;
    Ok(text)
}
